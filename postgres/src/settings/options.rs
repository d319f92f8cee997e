//! The server settings in `options`, for a pooler that will not pass them on.

/// The names and the values, unless there is a switch that is no setting.
pub(crate) fn assignments(options: &str) -> Option<(Vec<String>, Vec<String>)> {
    let (mut words, mut names, mut values) = (words(options).into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        let assignment = match word.strip_prefix("-c").or_else(|| word.strip_prefix("--"))? {
            "" => words.next()?,
            attached => attached.into(),
        };
        let (name, value) = assignment.split_once('=')?;
        names.push(name.replace('-', "_"));
        values.push(value.into());
    }
    Some((names, values))
}

/// Splits at the spaces that no backslash escapes.
fn words(options: &str) -> Vec<String> {
    let (mut words, mut word, mut characters) = (Vec::new(), String::new(), options.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_setting_is_read_and_no_other_switch() {
        let (names, values) = assignments(r"--lock-timeout=2s -c a=1  -cb=x\ y ").unwrap();
        assert_eq!(names, ["lock_timeout", "a", "b"]);
        assert_eq!(values, ["2s", "1", "x y"]);
        for options in ["-e", "-c", "-c a", "a=1"] {
            assert_eq!(assignments(options), None, "{options}");
        }
    }
}
