use annal_events::Json;

/// A JSON object whose fields keep their order and their bytes until they are set.
#[derive(Clone, Default)]
pub(crate) struct Object(Vec<(String, Json)>);

impl Object {
    /// `None` if it is no object.
    pub fn of(json: &Json) -> Option<Self> {
        json.fields().ok().map(Self)
    }

    /// A field, unless it is absent or null.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0
            .iter()
            .rfind(|(own, _)| own == name)
            .map(|(_, value)| value)
            .filter(|value| value.as_str() != "null")
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.decode().ok()
    }

    /// Its `type`, or else nothing.
    pub fn kind(&self) -> String {
        self.text("type").unwrap_or_default()
    }

    /// Whether a field is this text.
    pub fn is(&self, name: &str, text: &str) -> bool {
        self.text(name).is_some_and(|own| own == text)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The names of the other fields that say anything.
    pub fn filled_besides(&self, names: &[&str]) -> Vec<String> {
        const BLANK: [&str; 6] = ["null", "false", "[]", "{}", "\"\"", r#"{"type":"direct"}"#];
        let filled = self.iter().filter(|(_, value)| !BLANK.contains(&value.as_str()));
        filled.filter(|(name, _)| !names.contains(name)).map(|(name, _)| name.into()).collect()
    }

    /// Replaces the values for which `change` gives another.
    pub fn map(mut self, change: impl Fn(&str, &Json) -> Option<Json>) -> Self {
        for (name, value) in &mut self.0 {
            if let Some(changed) = change(name, value) {
                *value = changed;
            }
        }
        self
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.decode().ok()
    }

    pub fn list(&self, name: &str) -> Option<Vec<Json>> {
        self.get(name)?.decode().ok()
    }

    /// A field that is an object, or else an empty one.
    pub fn object(&self, name: &str) -> Self {
        self.get(name).and_then(Self::of).unwrap_or_default()
    }

    /// Replaces a field where it stands, or adds it at the end.
    pub fn with(mut self, name: &str, value: impl Into<Json>) -> Self {
        match self.0.iter_mut().rfind(|(own, _)| own == name) {
            Some((_, old)) => *old = value.into(),
            None => self.0.push((name.into(), value.into())),
        }
        self
    }

    pub fn with_text(self, name: &str, text: &str) -> Self {
        self.with(name, Json::string(text))
    }

    pub fn with_some(self, name: &str, value: Option<Json>) -> Self {
        value.into_iter().fold(self, |object, value| object.with(name, value))
    }

    /// Sets a list, unless it is empty.
    pub fn with_list(self, name: &str, items: Vec<Json>) -> Self {
        if items.is_empty() { self.without(&[name]) } else { self.with(name, Json::array(items)) }
    }

    /// Sets every field of `other`.
    pub fn with_all(self, other: Self) -> Self {
        other.0.into_iter().fold(self, |object, (name, value)| object.with(&name, value))
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|(name, _)| !names.contains(&name.as_str()));
        self
    }

    pub fn only(mut self, names: &[&str]) -> Self {
        self.0.retain(|(name, _)| names.contains(&name.as_str()));
        self
    }

    /// `{"type": kind}`.
    pub fn typed(kind: &str) -> Self {
        Self::default().with_text("type", kind)
    }

    /// `{"role": role}`.
    pub fn by(role: &str) -> Self {
        Self::default().with_text("role", role)
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        let (names, values): (Vec<_>, Vec<_>) = object.0.into_iter().unzip();
        Json::object(names.iter().map(String::as_str).zip(values))
    }
}
