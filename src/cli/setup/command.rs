//! The command that a client is to run: the program, and the flags that `setup` passes on.

use std::env;
use std::path::{Path, PathBuf};

use annal::{Error, Result};

use crate::global::{Global, variable};

pub fn program() -> Result<String> {
    let name = format!("annal{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let is_on_path = env::split_paths(&folders).any(|dir| dir.join(&name).is_file());
    if is_on_path { Ok("annal".into()) } else { spelt(&crate::program()?) }
}

/// Sets the global flags that were given. Not every client hands its environment on, so a new
/// command also gets the store that only a variable names.
pub fn with_globals(mut list: Vec<String>, global: &Global, is_new: bool) -> Result<Vec<String>> {
    if let Some(user) = &global.user_id {
        set(&mut list, "--user-id", user);
    }
    let usual = variable("ANNAL_STORE").filter(|_| is_new).map(PathBuf::from);
    if let Some(store) = global.store.clone().or(usual) {
        set(&mut list, "--store", &spelt(&std::path::absolute(store)?)?);
    }
    Ok(list)
}

/// The place of a flag, with its value in the same word or not.
fn find(list: &[String], flag: &str) -> Option<usize> {
    list.iter().position(|it| it == flag || it.starts_with(&format!("{flag}=")))
}

pub fn set(list: &mut Vec<String>, flag: &str, value: &str) {
    match find(list, flag) {
        Some(at) if list[at] != flag => list[at] = format!("{flag}={value}"),
        Some(at) => drop(list.splice(at + 1..list.len().min(at + 2), [value.into()])),
        None => list.extend([flag.into(), value.into()]),
    }
}

pub fn switch_on(list: &mut Vec<String>, flag: &str, is_wanted: bool) {
    list.extend((is_wanted && find(list, flag).is_none()).then(|| flag.into()));
}

/// A file that came with the repository may name a teammate's store.
pub fn warning_of_another_store(list: &[String], global: &Global) -> Option<String> {
    let at = find(list, "--store")?;
    let named = list[at].strip_prefix("--store=").or(list.get(at + 1).map(String::as_str))?;
    let own = std::path::absolute(global.store().ok()?).ok()?;
    let [real, own_real] =
        [Path::new(named), &own].map(|it| it.canonicalize().unwrap_or(it.into()));
    (real != own_real).then(|| {
        format!("it names the store {named}, and yours is {}; to change that, pass --store, or take it out with --remove and add it again", own.display())
    })
}

/// libpq's variables that are set here, if the store has an upstream that could need them.
pub fn upstream_variables(global: &Global) -> Vec<String> {
    let names =
        env::vars_os().filter(|it| !it.1.is_empty()).filter_map(|it| it.0.into_string().ok());
    let has_upstream = global.upstream().is_ok_and(|upstream| upstream.is_some());
    let mut names: Vec<_> = names.filter(|name| has_upstream && name.starts_with("PG")).collect();
    names.sort();
    names
}

fn spelt(path: &Path) -> Result<String> {
    let not_text = || Error::invalid(format!("the path {} is not UTF-8", path.display()));
    path.to_str().map(String::from).ok_or_else(not_text)
}
