//! The flags of `annal element` and `annal memory`, and the requests that they make.

use annal::{
    ElementType, Json, ListElements, NewElement, Period, RemoveElement, Result, Scope, Status,
    UpdateElement,
};

use crate::fields::{ActiveFilters, Owners, Secrets, content, pair, trimmed};

fn json_strings(pairs: Vec<(String, String)>) -> impl Iterator<Item = (String, Json)> {
    pairs.into_iter().map(|(key, value)| (key, Json::string(&value)))
}

/// The fields that both adding and updating take.
#[derive(clap::Args)]
pub struct SharedFields {
    /// Its name
    #[arg(long)]
    name: Option<String>,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Your own version label
    #[arg(long, value_name = "LABEL")]
    version: Option<String>,
    /// Who wrote it [default when adding: the name of --as]
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// A tag to add; repeat it, or separate with commas
    #[arg(long = "tag", alias = "tags", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Further words that a search finds it by; an update replaces them all
    #[arg(long, value_name = "WORD,WORD", value_delimiter = ',')]
    search_index: Option<Vec<String>>,
    /// Fields that are specific to its type
    #[arg(long, value_name = "JSON")]
    data: Option<Json>,
    /// Ids of elements that it relates to
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    related_to: Vec<String>,
    /// List it, but never serve it
    #[arg(long)]
    inactive: bool,
    /// Any word for what sort of memory it is [default when adding: fact]
    #[arg(long)]
    kind: Option<String>,
    /// More about a memory, served after its content
    #[arg(long, value_name = "TEXT")]
    details: Option<String>,
    /// How sure a memory is, from 0 to 1 [default when adding: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    confidence: Option<f64>,
    /// Supersede the memory that has this key, scope and owners
    #[arg(long)]
    key: Option<String>,
    /// The conversation or document that a memory came from
    #[arg(long)]
    source: Option<String>,
    /// A file or folder that a memory is about; repeat it for more, and an update replaces them all
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// The git branch that a memory is labelled with [default when adding: the current one, unless it is the main one]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Stop serving a memory at this time, or after this UTC day
    #[arg(long, value_name = "TIME")]
    expires: Option<Period>,
    #[command(flatten)]
    secrets: Secrets,
    /// Refuse unless it is at this revision
    #[arg(long, alias = "expected-revision", value_name = "N")]
    if_revision: Option<u64>,
}

#[derive(clap::Args)]
pub struct Add {
    /// Its id, unique within the project [default: a generated one]
    #[arg(long)]
    id: Option<String>,
    /// Where a memory is served: global, project, repo, task or agent [default: task with --task, else project if there is one, else global]
    #[arg(long)]
    scope: Option<Scope>,
    #[command(flatten)]
    owners: Owners,
    #[command(flatten)]
    shared: SharedFields,
    /// Metadata; repeat it for more
    #[arg(long, alias = "metadata-set", value_name = "KEY=VALUE", value_parser = pair)]
    metadata: Vec<(String, String)>,
}

impl Add {
    pub fn into_request(
        self,
        element_type: ElementType,
        content: String,
        project: Option<String>,
    ) -> NewElement {
        let (given, mut new) = (self.shared, NewElement::memory(content));
        new.element_type = element_type;
        (new.id, new.scope, new.project_id) = (self.id, self.scope, project);
        (new.repo_id, new.task_id, new.agent_id) =
            (self.owners.repo, self.owners.task, self.owners.agent);
        (new.name, new.author, new.data) = (given.name, given.author, given.data);
        new.description = given.description.unwrap_or_default();
        new.version = given.version.unwrap_or_default();
        (new.tags, new.related_to) = (trimmed(given.tags), trimmed(given.related_to));
        new.search_index = given.search_index.map(trimmed).unwrap_or_default();
        new.metadata = json_strings(self.metadata).collect();
        new.is_active = given.inactive.then_some(false);
        (new.kind, new.details, new.confidence) = (given.kind, given.details, given.confidence);
        (new.key, new.source, new.expires_at) =
            (given.key, given.source, given.expires.map(Period::end));
        new.paths = given.paths;
        new.branch = given.branch;
        (new.allow_secrets, new.if_revision) = (given.secrets.allowed, given.if_revision);
        new
    }
}

#[derive(clap::Args)]
pub struct Update {
    /// The id of what to change
    id: String,
    /// The new text, or - for stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    #[command(flatten)]
    shared: SharedFields,
    /// A tag to take off
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    remove_tag: Vec<String>,
    /// Serve it again
    #[arg(long, conflicts_with = "inactive")]
    active: bool,
    /// Remove a memory's expiry
    #[arg(long, conflicts_with = "expires")]
    never_expires: bool,
    /// Set a metadata value
    #[arg(long, alias = "metadata", value_name = "KEY=VALUE", value_parser = pair)]
    metadata_set: Vec<(String, String)>,
    /// Add to the comma list under a metadata key
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    metadata_add: Vec<(String, String)>,
    /// Remove a metadata key
    #[arg(long, value_name = "KEY")]
    metadata_remove: Vec<String>,
}

impl Update {
    pub fn into_request(self, element_type: Option<ElementType>) -> Result<UpdateElement> {
        let (given, mut update) = (self.shared, UpdateElement::new(self.id));
        update.element_type = element_type;
        update.content = self.content.map(content).transpose()?;
        (update.name, update.description, update.version) =
            (given.name, given.description, given.version);
        (update.author, update.data) = (given.author, given.data);
        (update.add_tags, update.remove_tags) = (trimmed(given.tags), trimmed(self.remove_tag));
        update.is_active = (self.active || given.inactive).then_some(self.active);
        update.metadata_set = json_strings(self.metadata_set).collect();
        (update.metadata_add, update.metadata_remove) = (self.metadata_add, self.metadata_remove);
        update.related_to = trimmed(given.related_to);
        update.search_index = given.search_index.map(trimmed);
        (update.kind, update.details, update.confidence) =
            (given.kind, given.details, given.confidence);
        (update.key, update.source) = (given.key, given.source);
        (update.expires_at, update.never_expires) =
            (given.expires.map(Period::end), self.never_expires);
        update.paths = (!given.paths.is_empty()).then(|| trimmed(given.paths));
        update.branch = given.branch;
        (update.allow_secrets, update.if_revision) = (given.secrets.allowed, given.if_revision);
        Ok(update)
    }
}

#[derive(clap::Args)]
pub struct Remove {
    /// The id of what to forget
    id: String,
    /// Also drop the text of all its revisions from the log, for good
    #[arg(long)]
    erase: bool,
    /// Refuse unless it is at this revision
    #[arg(long, alias = "expected-revision", value_name = "N")]
    if_revision: Option<u64>,
}

impl Remove {
    pub fn into_request(self, element_type: Option<ElementType>) -> RemoveElement {
        let mut removal = RemoveElement::new(self.id).erase(self.erase);
        (removal.element_type, removal.if_revision) = (element_type, self.if_revision);
        removal
    }
}

/// What narrows both a list and a search.
#[derive(clap::Args)]
pub struct MemoryFilters {
    /// Only memories of this scope
    #[arg(long)]
    pub scope: Option<Scope>,
    /// Only memories of this kind
    #[arg(long)]
    pub kind: Option<String>,
    /// Only memories from this source
    #[arg(long)]
    pub source: Option<String>,
    /// Only those with all of these tags
    #[arg(long = "tag", alias = "tags", value_name = "TAG", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Only those made on or after this day or time
    #[arg(long, value_name = "DATE")]
    pub from_date: Option<Period>,
    /// Only those made on or before this day or time
    #[arg(long, value_name = "DATE")]
    pub to_date: Option<Period>,
}

impl MemoryFilters {
    pub fn active_filters(&self) -> ActiveFilters {
        ActiveFilters::default()
            .with("scope", self.scope)
            .with("kind", &self.kind)
            .with("source", &self.source)
            .with("tag", &self.tags)
            .with("from-date", self.from_date.map(Period::start))
            .with("to-date", self.to_date.map(Period::end))
    }
}

#[derive(clap::Args)]
#[command(
    mut_arg("repo", |it| it.help("Only memories of this repo")),
    mut_arg("task", |it| it.help("Only memories of this task")),
    mut_arg("agent", |it| it.help("Only memories of this agent"))
)]
pub struct Filter {
    #[command(flatten)]
    only: MemoryFilters,
    /// Only memories with this key
    #[arg(long)]
    key: Option<String>,
    /// Only memories about exactly this file or folder, given from the workspace's root
    #[arg(long)]
    path: Option<String>,
    /// Only memories that were learned from this session
    #[arg(long, value_name = "SESSION")]
    learned_from: Option<String>,
    /// Only memories that are shared with the team
    #[arg(long)]
    shared: bool,
    /// Only this author's
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// current, expired, superseded or forgotten; separate several with commas [default: current]
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    /// Only inactive ones
    #[arg(long)]
    inactive: bool,
    #[command(flatten)]
    owners: Owners,
    /// List every project's
    #[arg(long)]
    all_projects: bool,
    /// The size of the page [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the page that gave this cursor
    #[arg(long)]
    cursor: Option<String>,
}

impl Filter {
    pub fn active_filters(&self) -> ActiveFilters {
        self.only
            .active_filters()
            .with_owners(&self.owners)
            .with("key", &self.key)
            .with("path", &self.path)
            .with("learned-from", &self.learned_from)
            .with_switch("shared", self.shared)
            .with("author", &self.author)
            .with("status", &self.status)
            .with_switch("inactive", self.inactive)
            .in_all_projects(self.all_projects)
    }

    pub fn into_request(self, element_type: Option<ElementType>) -> ListElements {
        let Self { only, owners, .. } = self;
        let mut list = ListElements::default()
            .all_projects(self.all_projects)
            .statuses(self.status)
            .tags(trimmed(only.tags));
        (list.element_type, list.scope, list.kind) = (element_type, only.scope, only.kind);
        (list.repo_id, list.task_id, list.agent_id) = (owners.repo, owners.task, owners.agent);
        (list.key, list.source, list.author) = (self.key, only.source, self.author);
        list.path = self.path;
        list.learned_from = self.learned_from;
        list.shared = self.shared;
        list.is_active = self.inactive.then_some(false);
        (list.from, list.to) = (only.from_date.map(Period::start), only.to_date.map(Period::end));
        (list.limit, list.cursor) = (self.limit, self.cursor);
        list
    }
}
