//! What a file's path says of the environment that it is for.

use std::collections::BTreeSet;

/// The endings of a file that can only hold a backend's settings.
pub const OWN_ENDINGS: &str = "tfbackend backend";
/// The endings of a file that may hold them.
pub const OTHER_ENDINGS: &str = "tfvars hcl conf config cfg ini properties json txt";
/// The words in a path that say what a file is, and not whose.
const OF_A_KIND: &str = "auto azure azurerm backend backends cfg conf config configs configuration env environment \
    environments envs inputs main parameters params remote secret secrets settings stages state subscriptions \
    terraform tf tfbackend tfstate tfvars values var variables vars";
/// The names of a file that every environment gets.
const SHARED: &str = "all base common default defaults global globals shared";
const EXAMPLES: &str = "dist example examples sample samples template templates tpl";
const SEPARATORS: [char; 4] = ['/', '.', '-', '_'];

/// In lower case.
pub type Words = BTreeSet<String>;

/// The name that a file's path gives its environment, or an empty one. The first folder often only holds the others.
pub fn environment(file: &str) -> String {
    let inner = file.split_once('/').map(|(_, inner)| whole(inner));
    inner.filter(|name| !name.is_empty()).unwrap_or_else(|| whole(file))
}

/// All that is particular in a path.
pub fn whole(file: &str) -> String {
    let mut parts: Vec<_> = file.split('/').map(particular).filter(|part| !part.is_empty()).collect();
    parts.dedup();
    parts.join("-")
}

/// `main` names an environment only in a path that has no other name.
pub fn or_main(name: String, file: &str) -> String {
    if name.is_empty() && has_word("main", file) { "main".to_owned() } else { name }
}

/// A file's or folder's name, without the words at its ends that any such name may have.
fn particular(mut name: &str) -> &str {
    let is_usual =
        |word: &str| word.is_empty() || [OF_A_KIND, OTHER_ENDINGS, "s3 gcs local"].iter().any(|it| is_among(it, word));
    while let Some((rest, _)) = name.rsplit_once(SEPARATORS).filter(|(_, last)| is_usual(last)) {
        name = rest;
    }
    while let Some((_, rest)) = name.split_once(SEPARATORS).filter(|(first, _)| is_usual(first)) {
        name = rest;
    }
    if is_usual(name) && name != "local" { "" } else { name }
}

pub fn words(name: &str) -> Words {
    name.split(SEPARATORS).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

pub fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|own| own.eq_ignore_ascii_case(word))
}

pub fn has_word(words: &str, file: &str) -> bool {
    file.split(SEPARATORS).any(|word| is_among(words, word))
}

pub fn is_shared(name: &str) -> bool {
    is_among(SHARED, name)
}

pub fn is_example(file: &str) -> bool {
    has_word(EXAMPLES, file)
}

pub fn ending(file: &str) -> &str {
    file.rsplit_once('.').map_or("", |(_, ending)| ending)
}
