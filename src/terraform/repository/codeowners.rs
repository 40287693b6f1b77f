//! Who owns a file, by a CODEOWNERS file as GitHub and GitLab read it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::files::Files;

const LOCATIONS: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

pub struct Codeowners {
    /// The directory that the patterns start from.
    top: PathBuf,
    globs: GlobSet,
    /// The team of each glob. A rule without an owner takes the ownership away.
    teams: Vec<Option<String>>,
}

impl Codeowners {
    /// The nearest file, from `directory` up to `boundary`. The error says why it cannot be read.
    pub fn find(directory: &Path, boundary: &Path) -> Result<Option<Self>, String> {
        let tops = directory.ancestors().take_while(|top| top.starts_with(boundary));
        let mut places = tops.flat_map(|top| LOCATIONS.map(|location| (top, top.join(location))));
        let Some((top, file)) = places.find(|(_, file)| file.is_file()) else { return Ok(None) };
        Self::parse(top, &Files::within(boundary).text(&file).map_err(|gap| gap.reason)?).map(Some)
    }

    pub fn parse(top: &Path, text: &str) -> Result<Self, String> {
        let (mut globs, mut teams, mut of_section) = (GlobSetBuilder::new(), Vec::new(), None);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.trim_start_matches('^').starts_with('[') {
                of_section = team(line.rsplit_once(']').map_or("", |(_, owners)| owners));
                continue;
            }
            let is_end = |(at, c): &(usize, char)| c.is_whitespace() && !line[..*at].ends_with('\\');
            let (pattern, owners) = line.split_at(line.char_indices().find(is_end).map_or(line.len(), |(at, _)| at));
            // As on GitHub, a line that is no pattern is passed over.
            let built = expand(pattern).into_iter().map(|it| GlobBuilder::new(&it).literal_separator(true).build());
            for glob in built.flatten() {
                globs.add(glob);
                teams.push(team(owners).or(of_section.clone()));
            }
        }
        let globs = globs.build().map_err(|_| "CODEOWNERS has too many patterns".to_owned())?;
        Ok(Self { top: top.to_owned(), globs, teams })
    }

    pub fn team_of(&self, file: &Path) -> Option<String> {
        let last = self.globs.matches(file.strip_prefix(&self.top).ok()?).into_iter().max()?;
        self.teams[last].clone()
    }
}

/// The first owner, without `@` and its organisation.
fn team(owners: &str) -> Option<String> {
    let owner = owners.split_whitespace().next().filter(|owner| !owner.starts_with('#'))?;
    owner.trim_start_matches('@').rsplit('/').next().map(String::from)
}

/// A pattern covers all that lies under what it matches, unless it ends in `/*`.
fn expand(pattern: &str) -> Vec<String> {
    let bare = pattern.trim_matches('/');
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let glob = if is_anchored { bare.to_owned() } else { format!("**/{bare}") };
    match pattern {
        "/" => vec!["**".to_owned()],
        _ if pattern.ends_with("/*") => vec![glob],
        _ if pattern.ends_with('/') => vec![format!("{glob}/**")],
        _ => vec![format!("{glob}/**"), glob],
    }
}
