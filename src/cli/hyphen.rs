//! Letting a text start with a hyphen, as "- item" does, while a misspelt flag stays an error.

/// The arguments in which flags are looked for.
pub fn before_escape() -> impl Iterator<Item = String> {
    let arguments = crate::arguments().skip(1).map(|it| it.to_string_lossy().into_owned());
    arguments.take_while(|it| it != "--")
}

/// One or two hyphens and a word, and maybe `=` and a value.
fn could_be_flag(argument: &str) -> bool {
    let name = argument.split('=').next().unwrap_or_default();
    name.strip_prefix("--").or(name.strip_prefix('-')).is_some_and(|word| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
    })
}

/// Hyphens are allowed only in a call that needs it, since clap then suggests no similar flag.
pub fn is_text_given() -> bool {
    before_escape().any(|it| it.starts_with('-') && it != "-" && !could_be_flag(&it))
}

pub fn not_a_flag(text: &str) -> Result<String, &'static str> {
    if could_be_flag(text) && before_escape().any(|it| it == text) && is_text_given() {
        return Err("there is no such flag; if it is the text, put -- before it");
    }
    Ok(text.into())
}
