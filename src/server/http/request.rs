//! From a path, a query and a body to the members of an operation's request.

use std::collections::BTreeMap;

use annal::operations::{
    Field, Fields, Location, Members, USER_ID, disagree, other_spelling, repeated,
};
use annal::{Error, Json, Result};
use percent_encoding::percent_decode_str;

pub type Query = Vec<(String, String)>;

/// Stands in a path for an id that the query gives. Most clients cannot send `.` or `..` as a segment.
const IN_QUERY: &str = "-";

/// Each field has to come in its own location. What the body holds is kept as it was written.
pub fn gather(
    fields: &Fields,
    mut path: Members,
    mut query: Query,
    body: &[u8],
) -> Result<Members> {
    for (name, value) in &mut path {
        if *value == Json::string(IN_QUERY)
            && let Some(id) = take(&mut query, name)?
        {
            *value = Json::string(&id);
        }
    }
    let mut parameters = BTreeMap::<_, Vec<_>>::new();
    query.into_iter().for_each(|(name, text)| parameters.entry(name).or_default().push(text));
    let mut given = path;
    for (name, texts) in parameters {
        let value =
            read(find(fields, &name, Location::Query)?, &texts).map_err(|it| it.at(&name))?;
        given.push((name, value));
    }
    for (name, value) in members(body)? {
        if name != USER_ID {
            find(fields, &name, Location::Body)?;
        }
        given.push((name, value));
    }
    Ok(given)
}

fn find<'a>(fields: &'a Fields, name: &str, location: Location) -> Result<&'a Field> {
    let known = fields.get(name);
    known.filter(|field| field.location == location).ok_or_else(|| {
        let names: Vec<_> =
            fields.iter().filter(|(_, it)| it.location == location).map(|(name, _)| name).collect();
        let what = if location == Location::Body { "field" } else { "parameter" };
        let is_global =
            ["project", "project_id", "no_project"].contains(&name).then_some(Location::Query);
        let hint = match known.map(|field| field.location).or(is_global) {
            Some(Location::Path) => "the path gives it".into(),
            Some(Location::Query) => "it belongs in the query".into(),
            Some(Location::Body) => "it belongs in the JSON body".into(),
            None if names.is_empty() => format!("this route has no {what}s of its own"),
            None => format!("the {what}s are {}", names.join(", ")),
        };
        Error::invalid(format!("unknown {what}: {name}")).with_hint(hint)
    })
}

/// The value that a parameter's texts stand for.
fn read(field: &Field, texts: &[String]) -> Result<Json> {
    let wrong = |what| Error::invalid(format!("expected {what}"));
    match (field.kind(), texts) {
        (Some("array"), _) => Ok(Json::array(texts.iter().map(|text| Json::string(text)))),
        (Some("string"), [text]) => Ok(Json::string(text)),
        (Some("boolean"), [text]) => Ok(Json::encode(&boolean(text)?)?),
        (Some("integer"), [text]) => {
            Ok(Json::encode(&text.parse::<u64>().map_err(|_| wrong("a whole number from 0"))?)?)
        }
        (Some("number"), [text]) => {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
            Ok(Json::encode(&number.ok_or_else(|| wrong("a number"))?)?)
        }
        (_, [text]) => Ok(text.parse()?),
        _ => Err(repeated()),
    }
}

pub fn boolean(text: &str) -> Result<bool> {
    text.to_ascii_lowercase().parse().map_err(|_| Error::invalid("expected true or false"))
}

fn members(body: &[u8]) -> Result<Members> {
    let text = str::from_utf8(body).map_err(|_| Error::invalid("the body is not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.is_empty() {
        return Ok(Vec::new());
    }
    text.parse::<Json>()?.fields().map_err(|_| Error::invalid("the body is not a JSON object"))
}

/// Bytes that are not UTF-8 are refused, where a form's decoder would replace them.
pub fn parse_query(query: &str) -> Result<Query> {
    let decode = |text: &str| {
        let text = text.replace('+', " ");
        let decoded = percent_decode_str(&text).decode_utf8();
        decoded.map(String::from).map_err(|_| Error::invalid("the query is not UTF-8"))
    };
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| Ok((decode(name)?, decode(value)?)))
        .collect()
}

/// Removes a parameter that every route has, in either spelling.
pub fn take(query: &mut Query, name: &str) -> Result<Option<String>> {
    let other = other_spelling(name).map_or(Ok(None), |other| take_exactly(query, &other))?;
    match (take_exactly(query, name)?, other) {
        (Some(one), Some(other)) if one != other => Err(disagree(name)),
        (one, other) => Ok(one.or(other)),
    }
}

fn take_exactly(query: &mut Query, name: &str) -> Result<Option<String>> {
    let mut values = query.extract_if(.., |(own, _)| own == name).map(|(_, value)| value);
    match (values.next(), values.next()) {
        (value, None) => Ok(value),
        _ => Err(repeated().at(name)),
    }
}
