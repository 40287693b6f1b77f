//! Tells a key or a password from words, names, numbers, dates and IDs, by how it is spelled.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::resource_id::ResourceId;

/// GUIDs, times, durations, MAC addresses, percent-escapes and gateways' SKUs mix letters and digits as keys do.
static FAMILIAR: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) (?i: [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} | ([0-9a-f]{2}[:-]){5}[0-9a-f]{2} | %[0-9a-f]{2} )
        | \dT\d\d[\d:.]*Z? | ^P(\d+[YMWD])*(T([\d.]+[HMS])+)?$ | Gw\dAZ$",
    )
});
static PIECES: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Z]?[a-z]+|[A-Z]+|\d+"));
const SHORTEST_KEY: usize = 8;
const SYMBOLS: &str = "!#$%^&*~+@?<>()[]{}";
const VOWELS: [char; 12] = ['a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U', 'Y'];

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

/// `word` has no space in it, and may have a sentence's punctuation around it.
pub fn is_key_like(word: &str) -> bool {
    let word = word.trim_matches(|it| "'\"`.,;:()[]{}<>".contains(it));
    if word.len() < SHORTEST_KEY || !word.contains(['=', ';', ',']) && ResourceId::parse(word).is_some() {
        return false;
    }
    let word = FAMILIAR.replace_all(word, "-");
    let runs = Vec::from_iter(word.split(|it: char| !it.is_ascii_alphanumeric()).map(|run| (run.len(), oddities(run))));
    let total = runs.iter().map(|(_, odd)| odd).sum::<usize>() + word.matches(|it| SYMBOLS.contains(it)).count();
    // Each run is also judged alone, since a long URL would dilute the key in it.
    let is_a_password =
        [char::is_ascii_alphabetic, char::is_ascii_digit].iter().all(|is| word.chars().any(|it| is(&it)))
            && word.contains(['!', '$', '^', '*'])
            && !word.contains('/');
    is_a_password
        || total >= 3 && total * 4 > word.len()
        || runs.iter().any(|&(length, odd)| odd >= 4 && odd * 12 > length)
}

/// Counts what is rare in a word or a name: a turn between cases or to digits, and consonants that nobody could say.
fn oddities(run: &str) -> usize {
    let has_digits = run.contains(|it: char| it.is_ascii_digit());
    let count = |(index, piece): (usize, &str)| {
        if piece.starts_with(|it: char| it.is_ascii_digit()) {
            return usize::from(index > 0 && piece.len() < 4);
        }
        let is_capitalized = piece.starts_with(char::is_uppercase) && piece.ends_with(char::is_lowercase);
        let is_a_word = is_capitalized && piece.contains(VOWELS) && (piece.len() > 2 || !has_digits);
        let unsayable: usize = piece.split(VOWELS).map(|consonants| consonants.len() / 4).sum();
        usize::from(index > 0 && !is_a_word) + unsayable + piece.len() / 32 * 4
    };
    PIECES.find_iter(run).map(|piece| piece.as_str()).enumerate().map(count).sum()
}
