//! From a request to a valid body: defaults, limits and token counts.

use std::borrow::Cow;
use std::collections::BTreeMap;

use annal_events::Json;
use annal_events::event::{ElementBody, ElementType, MemoryFields, Scope};
use jiff::Timestamp;
use uuid::Uuid;

use super::element::{RELATED_TO, distinct, list_items, opening, related_ids};
use super::{NewElement, UpdateElement, about, scope};
use crate::limits::{
    ELEMENT_BYTES, LIST_ITEMS, NAME_BYTES, check_count, check_fraction, check_name,
    check_optional_name, check_project, check_size,
};
use crate::{Access, Error, Result, Tokenizer, secrets};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    New,
    /// From a file, where a memory may lack the owner that its scope calls for.
    Imported,
    /// From a file that says that it has no project.
    ImportedShared,
}

/// A valid element that has not met the store yet.
#[derive(Clone)]
pub(super) struct Draft {
    /// Its times are set when it is written.
    pub body: ElementBody,
    /// With a user, it is the project's until the draft is [placed](Draft::placed).
    pub partition: Option<String>,
    pub user: Option<String>,
    pub id_is_given: bool,
    pub is_imported: bool,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub if_revision: Option<u64>,
    pub supersedes: Option<String>,
    pub given: Given,
    /// The branch that it gets if it is written and names none.
    pub branch: Option<String>,
    pub related_paths: Vec<(String, String)>,
}

/// Which of the fields that have a default the request named.
#[derive(Clone, Copy)]
pub(super) struct Given {
    pub scope: bool,
    pub kind: bool,
    pub confidence: bool,
    pub author: bool,
    pub is_active: bool,
}

impl Draft {
    /// When it says that it was last stated.
    pub(super) fn date(&self) -> Option<Timestamp> {
        self.updated.or(self.created)
    }

    /// In the partition of its user, whom `access` is for.
    pub(super) fn placed(&self, access: &Access) -> Cow<'_, Self> {
        let partition = || access.partition().map(str::to_owned);
        match self.user {
            Some(_) => Cow::Owned(Self { partition: partition(), ..self.clone() }),
            None => Cow::Borrowed(self),
        }
    }

    pub(super) fn counted(mut self, tokenizer: &dyn Tokenizer) -> Self {
        count(&mut self.body, tokenizer);
        self
    }
}

/// The tokens of an element's content and details.
pub(super) fn tokens(body: &ElementBody, tokenizer: &dyn Tokenizer) -> u64 {
    if body.tokenizer == tokenizer.name() {
        return body.tokens;
    }
    let details =
        body.memory.as_ref().map(|memory| &memory.details).filter(|text| !text.is_empty());
    tokenizer.count(&body.content) + details.map_or(0, |details| tokenizer.count(details))
}

pub(super) fn count(body: &mut ElementBody, tokenizer: &dyn Tokenizer) {
    body.tokenizer.clear();
    body.tokens = tokens(body, tokenizer);
    body.tokenizer = tokenizer.name().into();
}

/// The log keeps microseconds, so a finer time would never equal its stored self.
fn stored_precision(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}

/// `user` is the one that a file names for the element.
pub(super) fn draft(
    new: NewElement,
    user: Option<String>,
    access: &Access,
    origin: Origin,
) -> Result<Draft> {
    new.project_id.as_deref().map_or(Ok(()), check_project)?;
    let user = user.or(access.user().map(str::to_owned));
    if user.is_some() && new.scope == Some(Scope::Global) {
        return Err(Error::invalid("a global memory cannot be a user's")
            .with_hint("leave the scope out, or the user"));
    }
    let ambient = access.project().filter(|_| origin != Origin::ImportedShared || user.is_some());
    let mut project = new.project_id.clone().or(ambient.map(str::to_owned));
    let scope = match new.scope {
        Some(scope) => scope,
        None if new.task_id.is_some() => Scope::Task,
        None if project.is_some() => Scope::Project,
        None => Scope::Global,
    };
    let given = Given {
        scope: new.scope.is_some(),
        kind: new.kind.is_some(),
        confidence: new.confidence.is_some(),
        author: new.author.is_some(),
        is_active: new.is_active.is_some(),
    };
    let is_memory = new.element_type == ElementType::Memory;
    let has_memory_fields = new.scope.is_some()
        || new.confidence.is_some()
        || new.expires_at.is_some()
        || !new.paths.is_empty()
        || [
            &new.repo_id,
            &new.task_id,
            &new.agent_id,
            &new.kind,
            &new.details,
            &new.key,
            &new.source,
            &new.branch,
        ]
        .into_iter()
        .any(Option::is_some);
    if has_memory_fields && !is_memory {
        return Err(not_a_memory_field(new.element_type));
    }
    if new.supersedes.is_some() && !is_memory {
        return Err(Error::invalid("only a memory can supersede another"));
    }
    let memory = is_memory.then(|| MemoryFields {
        scope,
        repo: new.repo_id,
        task: new.task_id,
        agent: new.agent_id,
        kind: new.kind.unwrap_or_else(|| "fact".into()),
        details: new.details.unwrap_or_default(),
        confidence: new.confidence.unwrap_or(1.0),
        key: new.key,
        source: new.source,
        expires: new.expires_at.map(stored_precision),
        paths: new.paths,
        branch: new.branch,
        shared: new.marks.shared,
        learned_from: new.marks.learned_from,
    });
    if let Some(memory) = &memory {
        if scope == Scope::Global {
            project = new.project_id;
        }
        scope::check_owners(memory, project.is_some(), origin == Origin::New)?;
    }
    match &user {
        Some(user) => access.for_user(project.as_deref(), user)?.check_writer()?,
        None => access.check_write(project.as_deref())?,
    }

    let id_is_given = new.id.is_some();
    let mut body = ElementBody {
        id: new.id.unwrap_or_else(|| Uuid::now_v7().to_string()),
        element_type: new.element_type,
        name: new.name.unwrap_or_default(),
        description: new.description,
        version: new.version,
        author: new
            .author
            .or((origin == Origin::New).then(|| access.name().into()))
            .unwrap_or_default(),
        tags: new.tags,
        inactive: new.is_active == Some(false),
        content: new.content,
        search_index: new.search_index,
        metadata: new.metadata,
        data: new.data,
        links: new.links,
        memory,
        ..ElementBody::default()
    };
    add_to_list(&mut body.metadata, RELATED_TO, new.related_to)?;
    settle(&mut body)?;
    if !new.allow_secrets {
        secrets::check(texts(&body))?;
    }
    Ok(Draft {
        body,
        branch: new.marks.branch.filter(|_| project.is_some() && project.as_deref() == ambient),
        related_paths: if is_memory { new.marks.related_paths } else { Vec::new() },
        partition: project,
        user,
        id_is_given,
        is_imported: origin != Origin::New,
        created: new.created_at.map(stored_precision),
        updated: new.updated_at.map(stored_precision),
        if_revision: new.if_revision,
        supersedes: new.supersedes,
        given,
    })
}

fn not_a_memory_field(element_type: ElementType) -> Error {
    Error::invalid(format!(
        "only a memory has a scope, owners, kind, details, confidence, key, source, expiry, paths or branch, and this is of type {element_type}"
    )).with_hint("leave those fields out, or keep their values in its data")
}

/// Adds items to a list in the metadata. It stays a comma list unless an item cannot be in one.
pub(super) fn add_to_list(
    metadata: &mut BTreeMap<String, Json>,
    key: &str,
    more: Vec<String>,
) -> Result<()> {
    if more.is_empty() {
        return Ok(());
    }
    let old =
        metadata.get(key).map_or(Some(Vec::new()), list_items).ok_or_else(|| not_a_list(key))?;
    let items = distinct(
        old.iter().cloned().chain(more.into_iter().filter(|item| !item.trim().is_empty())),
    );
    if items != old {
        let plain = items.iter().all(|item| !item.contains(',') && item.trim() == item);
        let list = if plain { Json::string(&items.join(",")) } else { Json::encode(&items)? };
        metadata.insert(key.into(), list);
    }
    Ok(())
}

pub(super) fn drop_related(body: &mut ElementBody, drops: impl Fn(&str) -> bool) -> Result<()> {
    let (dropped, kept): (Vec<_>, _) =
        related_ids(&body.metadata).into_iter().partition(|id| drops(id));
    if !dropped.is_empty() {
        body.metadata.remove(RELATED_TO);
        add_to_list(&mut body.metadata, RELATED_TO, kept)?;
    }
    Ok(())
}

fn not_a_list(key: &str) -> Error {
    Error::invalid(format!("metadata.{key} is neither a comma list nor an array of strings"))
        .with_hint(r#"set it to a text such as "a,b", or to ["a", "b"]"#)
}

/// Every text in a body that a caller chose.
fn texts(body: &ElementBody) -> impl Iterator<Item = &str> {
    let own = [&body.id, &body.name, &body.description, &body.version, &body.author, &body.content];
    let memory = body.memory.iter().flat_map(|memory| {
        let optional = [&memory.repo, &memory.task, &memory.agent, &memory.key, &memory.source];
        let optional = optional.into_iter().chain([&memory.branch]).flatten();
        optional.chain([&memory.kind, &memory.details]).chain(&memory.paths)
    });
    let links = body.links.iter().flat_map(|link| [&link.link_type, &link.to]);
    let lists = body.tags.iter().chain(&body.search_index).chain(body.metadata.keys());
    let json = body.metadata.values().chain(&body.data).map(Json::as_str);
    own.into_iter().chain(memory).chain(links).chain(lists).map(String::as_str).chain(json)
}

/// Puts a body in its normal form, and checks it against the limits.
pub(super) fn settle(body: &mut ElementBody) -> Result<()> {
    let element_type = body.element_type;
    // The id and the other names have limits of their own, so a text of exactly the limit fits.
    let names = body.id.len()
        + body.author.len()
        + body.memory.as_ref().map_or(0, |memory| memory.kind.len());
    check_size(
        &format!("the {element_type}"),
        texts(body).map(str::len).sum::<usize>() - names,
        ELEMENT_BYTES,
    )?;
    check_name("the id", &body.id)?;
    check_size("the name", body.name.len(), NAME_BYTES)?;
    check_size("the author", body.author.len(), NAME_BYTES)?;
    check_size("the version", body.version.len(), NAME_BYTES)?;
    body.tags = distinct(std::mem::take(&mut body.tags));
    check_count("tags", body.tags.len(), LIST_ITEMS)?;
    body.tags.iter().try_for_each(|tag| check_name("a tag", tag))?;
    body.metadata.keys().try_for_each(|key| check_name("a metadata key", key))?;
    body.data.take_if(|data| data.as_str() == "null");
    // Whoever pins a learned memory or vouches for it has made it their own.
    let is_pinned = body.tags.iter().any(|tag| tag == super::PINNED);
    if let Some(memory) = body.memory.as_mut().filter(|it| is_pinned || it.confidence >= 1.0) {
        memory.learned_from = None;
    }

    if body.metadata.get(RELATED_TO).is_some_and(|list| list_items(list).is_none()) {
        return Err(not_a_list(RELATED_TO));
    }
    let related = related_ids(&body.metadata);
    check_count("declared links", related.len() + body.links.len(), LIST_ITEMS)?;
    related.iter().try_for_each(|id| check_name("a related id", id))?;
    for link in &body.links {
        check_name("a link's type", &link.link_type)?;
        check_name("a link's target", &link.to)?;
        check_fraction("a link's strength", link.strength)?;
    }

    let Some(memory) = &mut body.memory else {
        return check_name("the name", &body.name);
    };
    if body.content.trim().is_empty() {
        return Err(
            Error::invalid("the memory's content is empty").with_hint("give the text to remember")
        );
    }
    check_name("the kind", &memory.kind)?;
    check_fraction("confidence", memory.confidence)?;
    check_optional_name("the repo's id", &memory.repo)?;
    check_optional_name("the task's id", &memory.task)?;
    check_optional_name("the agent's id", &memory.agent)?;
    check_optional_name("the key", &memory.key)?;
    check_optional_name("the source", &memory.source)?;
    check_optional_name("the branch", &memory.branch)?;
    memory.paths = about::checked(&memory.paths)?;
    // A printed memory then imports as the same memory.
    if body.name == opening(&body.content) {
        body.name.clear();
    }
    Ok(())
}

/// Looks for credentials in the new text only: the old text was accepted when it was written.
pub(super) fn check_update(update: &UpdateElement) -> Result<()> {
    check_name("the id", &update.id)?;
    if update.expires_at.is_some() && update.never_expires {
        return Err(Error::invalid("an expiry cannot be both set and removed")
            .with_hint("give `expires_at` or `never_expires`, not both"));
    }
    check_size("the update", update.size(), ELEMENT_BYTES)?;
    if update.allow_secrets {
        return Ok(());
    }
    let mut blank = ElementBody {
        memory: Some(MemoryFields {
            scope: Scope::Global,
            repo: None,
            task: None,
            agent: None,
            kind: String::new(),
            details: String::new(),
            confidence: 1.0,
            key: None,
            source: None,
            expires: None,
            paths: Vec::new(),
            branch: None,
            shared: false,
            learned_from: None,
        }),
        ..ElementBody::default()
    };
    apply(update, &mut blank)?;
    secrets::check(texts(&blank))
}

pub(super) fn apply(update: &UpdateElement, body: &mut ElementBody) -> Result<()> {
    fn set<T: Clone>(field: &mut T, value: &Option<T>) {
        if let Some(value) = value {
            field.clone_from(value);
        }
    }
    set(&mut body.name, &update.name);
    set(&mut body.content, &update.content);
    set(&mut body.description, &update.description);
    set(&mut body.version, &update.version);
    set(&mut body.author, &update.author);
    set(&mut body.inactive, &update.is_active.map(|active| !active));
    set(&mut body.search_index, &update.search_index);
    set(&mut body.data, &update.data.clone().map(Some));
    set(&mut body.links, &update.links);
    set(&mut body.tags, &update.tags);
    body.tags.extend(update.add_tags.iter().cloned());
    body.tags.retain(|tag| !update.remove_tags.contains(tag));
    body.metadata.retain(|key, _| !update.metadata_remove.contains(key));
    body.metadata.extend(update.metadata_set.clone());
    for (key, items) in &update.metadata_add {
        add_to_list(
            &mut body.metadata,
            key,
            items.split(',').map(|item| item.trim().into()).collect(),
        )?;
    }

    add_to_list(&mut body.metadata, RELATED_TO, update.related_to.clone())?;

    let Some(memory) = &mut body.memory else {
        let texts = [&update.kind, &update.details, &update.key, &update.source, &update.branch];
        let touches_memory = texts.into_iter().any(Option::is_some)
            || update.confidence.is_some()
            || update.paths.is_some()
            || update.expires_at.is_some();
        return if touches_memory { Err(not_a_memory_field(body.element_type)) } else { Ok(()) };
    };
    let unless_empty =
        |text: &Option<String>| text.clone().map(|text| Some(text).filter(|text| !text.is_empty()));
    set(&mut memory.kind, &update.kind);
    set(&mut memory.details, &update.details);
    set(&mut memory.confidence, &update.confidence);
    set(&mut memory.key, &unless_empty(&update.key));
    set(&mut memory.source, &unless_empty(&update.source));
    set(&mut memory.expires, &update.expires_at.map(stored_precision).map(Some));
    set(&mut memory.paths, &update.paths);
    set(&mut memory.branch, &unless_empty(&update.branch));
    set(&mut memory.shared, &update.shared);
    memory.expires.take_if(|_| update.never_expires);
    Ok(())
}
