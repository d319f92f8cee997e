//! libpq's parameters as text, each from the first of the URL, a service and the environment that
//! has it. A message names a parameter and where it came from, but never quotes its value.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{Environment, service, url};

/// Every parameter of libpq 18, with its variable.
const KNOWN: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", Some("PGCLIENTENCODING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", Some("PGGSSDELEGATION")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", Some("PGGSSLIB")),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", Some("PGKRBSRVNAME")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("scram_client_key", None),
    ("scram_server_key", None),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", Some("PGSSLCOMPRESSION")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

pub(super) fn is_known(name: &str) -> bool {
    KNOWN.iter().any(|(known, _)| *known == name)
}

/// Values by their names. Only a password may be other than UTF-8.
pub(super) type Values = BTreeMap<String, Vec<u8>>;

struct Value {
    bytes: Vec<u8>,
    /// The variable or the file that set it, unless the URL did.
    source: Option<String>,
}

pub(crate) struct Parameters(BTreeMap<String, Value>);

impl Parameters {
    pub(crate) fn gather(url: &str, environment: &Environment) -> Result<Self, String> {
        let mut all = Self(BTreeMap::new());
        for (name, bytes) in url::parse(url)? {
            all.add(&name, &bytes, None);
        }
        let service = environment.variable("PGSERVICE").map(|name| name.to_string_lossy());
        if let Some(service) = all.text("service").or(service.as_deref()) {
            let (values, file) = service::find(service, environment)?;
            for (name, bytes) in values {
                all.add(&name, &bytes, Some(file.display().to_string()));
            }
        }
        for (name, variable) in KNOWN {
            if let Some(value) = variable.and_then(|variable| environment.variable(variable)) {
                all.add(name, value.as_encoded_bytes(), variable.map(String::from));
            }
        }
        let old = environment.variable("PGREQUIRESSL");
        if old.is_some_and(|value| value.as_encoded_bytes().starts_with(b"1")) {
            all.add("sslmode", b"require", Some("PGREQUIRESSL".into()));
        }
        let is_text = |name: &str, value: &Value| {
            name.ends_with("password") || str::from_utf8(&value.bytes).is_ok()
        };
        match all.0.iter().find(|(name, value)| !is_text(name, value)) {
            Some((name, _)) => Err(all.refusal(name, "is not UTF-8")),
            None => Ok(all),
        }
    }

    fn add(&mut self, name: &str, bytes: &[u8], source: Option<String>) {
        self.0.entry(name.into()).or_insert_with(|| Value { bytes: bytes.into(), source });
    }

    /// An empty value hides those of later sources, and stands for the default.
    pub(crate) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(|value| value.bytes.as_slice()).filter(|bytes| !bytes.is_empty())
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    pub(crate) fn list(&self, name: &str) -> Vec<&str> {
        self.text(name).map(|text| text.split(',').collect()).unwrap_or_default()
    }

    pub(crate) fn is_in_url(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value.source.is_none())
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let number = self.text(name).map(|text| text.trim().parse()).transpose();
        number.map_err(|_| self.refusal(name, "is not a whole number in its range"))
    }

    /// What the value stands for. An empty one is refused, lest it hide a stricter variable.
    pub(crate) fn choice<T: Copy>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, String> {
        let Some(Value { bytes, .. }) = self.0.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.as_bytes().eq_ignore_ascii_case(bytes));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            self.refusal(name, &format!("is one of {}", words.join(", ")))
        })
    }

    /// A sentence whose subject is the parameter.
    pub(crate) fn refusal(&self, name: &str, predicate: &str) -> String {
        match self.0.get(name).and_then(|value| value.source.as_ref()) {
            Some(source) => format!("{name} (from {source}) {predicate}"),
            None => format!("{name} {predicate}"),
        }
    }
}
