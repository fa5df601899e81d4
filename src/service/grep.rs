//! Recognising a search for one identifier, in a tool's pattern or in a shell command. Nothing is run.

use crate::syntax::words::is_name;

const PROGRAMS: [&str; 5] = ["grep", "egrep", "fgrep", "rg", "ag"];
/// Flags whose value is the next word.
const WITH_VALUE: [&str; 15] = [
    "-A",
    "-B",
    "-C",
    "-m",
    "-g",
    "-t",
    "-T",
    "--glob",
    "--type",
    "--include",
    "--exclude",
    "--exclude-dir",
    "--context",
    "--max-count",
    "--max-depth",
];

pub fn name_in_pattern(pattern: &str) -> Option<String> {
    let start = ["\\b", "\\<"].iter().find_map(|mark| pattern.strip_prefix(mark)).unwrap_or(pattern);
    let name = ["\\b", "\\>", "\\(", "("].iter().find_map(|mark| start.strip_suffix(mark)).unwrap_or(start);
    (name.len() <= 200 && is_name(name)).then(|| name.to_owned())
}

/// Of the first grep that reads files, not a pipe.
pub fn name_in_command(line: &str) -> Option<String> {
    let words = commands(line).into_iter().find_map(|words| {
        let skipped = usize::from(words.first()? == "git");
        PROGRAMS.contains(&words.get(skipped)?.rsplit('/').next()?).then(|| words[skipped + 1..].to_vec())
    })?;
    let (mut words, mut patterns, mut operands) = (words.iter().map(String::as_str), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match word {
            "-e" | "--regexp" => patterns.extend(words.next()),
            "-f" | "--file" | "--files" | "--invert-match" => return None,
            _ if WITH_VALUE.contains(&word) => _ = words.next(),
            _ if word.starts_with("--") => {}
            _ if word.starts_with('-') && word.contains(['v', 'L']) => return None,
            _ if word.starts_with('-') => {}
            _ => operands.push(word),
        }
    }
    match (&patterns[..], &operands[..]) {
        ([pattern], _) | ([], [pattern, ..]) => name_in_pattern(pattern),
        _ => None,
    }
}

/// The words of each command that does not follow a pipe.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut quote, mut is_piped) = (None, false);
    for character in line.chars().chain(['\n']) {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|') => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                if !matches!(character, ' ' | '\t') {
                    let follows_pipe = std::mem::replace(&mut is_piped, character == '|' && !words.is_empty());
                    commands.extend(Some(std::mem::take(&mut words)).filter(|_| !follows_pipe));
                }
            }
            _ => word.push(character),
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_search_of_files_for_one_name_counts() {
        for line in ["grep -rn settle .", "cd a && rg -t py '\\bsettle\\b' | head", "git grep -w -e \"settle\" -- src"]
        {
            assert_eq!(name_in_command(line).as_deref(), Some("settle"), "{line}");
        }
        for line in
            ["ps | grep settle", "grep -rv settle", "rg 'a|b'", "grep -e a -e b", "echo 'grep a'", "rg", "git", "'"]
        {
            assert_eq!(name_in_command(line), None, "{line}");
        }
    }
}
