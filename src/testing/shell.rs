//! Finds the commands that help texts and examples show.

/// The arguments of each `azdrift` command in lines of shell, without variables before or a redirection after.
pub fn azdrift_commands(text: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for line in text.lines().filter(|line| line.contains("azdrift ")) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is not closed in: {line}"));
        for command in words.split(|word| ["|", "&&", "||"].contains(&word.as_str())) {
            let mut words = command.iter().skip_while(|word| word.contains('='));
            if words.next().is_some_and(|program| program == "azdrift") {
                commands.push(words.take_while(|word| !word.starts_with('>')).cloned().collect());
            }
        }
    }
    commands
}
