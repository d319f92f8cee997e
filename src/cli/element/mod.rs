//! `annal element`, and how elements are printed.

pub mod flags;

use std::collections::BTreeMap;

use annal::{
    Element, ElementPage, ElementType, Error, History, Json, ListElements, NewElement,
    RemoveElement, Result, Status, UpdateElement,
};

use crate::fields::ActiveFilters;
use crate::output::{brief, line};
use crate::{App, fields, graph};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an element
    #[command(
        after_help = "Example:\n  annal element add skill --id deploy --name Deploy --content \"Run make deploy\""
    )]
    Add {
        /// memory, persona, skill, agent, template or ensemble
        #[arg(value_name = "TYPE")]
        element_type: ElementType,
        /// Its text, or - for stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        content: Option<String>,
        #[command(flatten)]
        fields: Box<flags::Add>,
    },
    /// Show an element
    #[command(alias = "show", after_help = "Example:\n  annal element get deploy")]
    Get {
        /// Its id
        id: String,
    },
    /// List elements, newest first
    #[command(after_help = "Example:\n  annal element list --type skill")]
    List {
        /// Only this type
        #[arg(long = "type", value_name = "TYPE")]
        element_type: Option<ElementType>,
        #[command(flatten)]
        filter: Box<flags::Filter>,
    },
    /// Make a new revision of an element
    #[command(after_help = "Example:\n  annal element update deploy --inactive")]
    Update(Box<flags::Update>),
    /// Remove an element; its history stays unless it is erased
    #[command(alias = "forget", after_help = "Example:\n  annal element remove deploy")]
    Remove(flags::Remove),
    /// Show the links from an element and to it
    #[command(after_help = "Example:\n  annal element links deploy")]
    Links {
        /// Its id
        id: String,
    },
    /// Show every revision of an element
    #[command(after_help = "Example:\n  annal element history deploy")]
    History {
        /// Its id
        id: String,
    },
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::Add { element_type, content, fields } => {
            let content = content.map(fields::content).transpose()?.unwrap_or_default();
            let request = fields.into_request(element_type, content, app.global.project.clone());
            if request.name.is_none() && element_type != ElementType::Memory {
                return Err(Error::invalid(format!("the {element_type} has no name"))
                    .with_hint("pass --name"));
            }
            add(request, app).await
        }
        Command::Get { id } => print(&get(&id, app).await?, app),
        Command::List { element_type, filter } => {
            let active_filters = filter.active_filters().with("type", element_type);
            let page = app.engine.list_elements(filter.into_request(element_type)).await?;
            app.out.reply(&page, |page| rows(page, &active_filters, app))
        }
        Command::Update(fields) => update(fields.into_request(None)?, app).await,
        Command::Remove(fields) => remove(fields.into_request(None), app).await,
        Command::Links { id } => app.out.reply(&app.engine.element_links(&id).await?, |links| {
            links.outgoing.iter().chain(&links.incoming).map(graph::row).collect()
        }),
        Command::History { id } => print_history(&app.engine.element_history(&id).await?, app),
    }
}

pub async fn get(id: &str, app: &App) -> Result<Element> {
    match app.global.at {
        Some(at) => app.engine.get_element_at(id, at).await,
        None => app.engine.get_element(id).await,
    }
}

async fn add(request: NewElement, app: &App) -> Result<()> {
    if request.element_type == ElementType::Memory {
        return crate::memory::add(request, app).await;
    }
    app.out.reply(&app.engine.add_element(request).await?, |element| vec![line(&element.id)])
}

pub async fn update(mut request: UpdateElement, app: &App) -> Result<()> {
    request.paths = request.paths.map(|paths| app.global.path_texts(paths)).transpose()?;
    let element = app.engine.update_element(request).await?;
    crate::team::note_if_shared(Some(&element), app);
    app.out.reply(&element, |element| {
        vec![format!("{} is at revision {}", line(&element.id), element.revision)]
    })
}

pub async fn remove(request: RemoveElement, app: &App) -> Result<()> {
    // An erasure takes the history with it.
    let keys = if request.erase { keys_of(&request.id, app).await } else { BTreeMap::new() };
    let before = app.engine.get_element(&request.id).await.ok();
    let removed = app.engine.remove_element(request).await?;
    match before.as_ref().filter(|it| it.shared && removed.erased) {
        Some(_) => app.out.note("its file under .annal/ and git's history still have the text"),
        None => crate::team::note_if_shared(before.as_ref(), app),
    }
    let verb = if removed.erased { "erased" } else { "forgot" };
    app.out.reply(&removed, |removed| vec![format!("{verb} {}", line(&removed.id))])?;
    if removed.erased {
        for (key, erased) in keys {
            note_kept(&key, &erased, app).await;
        }
        fields::note_receipts(&removed.receipts_to_check, app);
        app.out.note("`annal purge` removes the bytes");
    }
    Ok(())
}

/// Every key that a memory has had, each with a revision that had it.
async fn keys_of(id: &str, app: &App) -> BTreeMap<String, Element> {
    let steps = app.engine.element_history(id).await.map(|it| it.revisions).unwrap_or_default();
    let revisions = steps.into_iter().filter_map(|step| step.element);
    revisions.filter_map(|revision| Some((revision.key.clone()?, revision))).collect()
}

fn owners(it: &Element) -> [&Option<String>; 5] {
    [&it.project_id, &it.user_id, &it.repo_id, &it.task_id, &it.agent_id]
}

/// Names the other statements of a fact by the same owners, which its erasure leaves. Their chain of
/// supersessions would not find them all: it ends at an erased one, and passes over those imported late.
async fn note_kept(key: &str, erased: &Element, app: &App) {
    let all = ListElements::default().key(key).statuses(Status::ALL).limit(usize::MAX);
    match app.engine.list_elements(all).await {
        Ok(page) => {
            let kept = page.elements.into_iter().filter(|it| owners(it) == owners(erased));
            let ids: Vec<_> = kept.map(|it| it.id).collect();
            if !ids.is_empty() {
                let ids = fields::some_of(&ids, ids.len());
                app.out.note(format!("the key {key:?} still has text in {ids}"));
            }
        }
        // The erasure is made, so this must not fail the command.
        Err(error) => app.out.note(format!("the key {key:?} may still have text: {error}")),
    }
}

pub fn print(element: &Element, app: &App) -> Result<()> {
    let fields: BTreeMap<String, Json> = Json::encode(element)?.decode()?;
    app.out.reply(element, |element| {
        let is_shown = |(name, value): &(&String, &Json)| {
            !["content", "content_hash", "date_created"].contains(&name.as_str())
                && !["null", "\"\"", "[]", "{}"].contains(&value.as_str())
        };
        let field = |(name, value): (&String, &Json)| {
            format!("{name:<12} {}", line(&value.decode().unwrap_or_else(|_| value.to_string())))
        };
        fields
            .iter()
            .filter(is_shown)
            .map(field)
            .chain((!element.content.is_empty()).then(|| format!("\n{}", element.content)))
            .collect()
    })
}

pub fn print_history(history: &History, app: &App) -> Result<()> {
    app.out.reply(history, |history| {
        let steps = history.revisions.iter().map(|step| {
            let text = step
                .element
                .as_ref()
                .map_or(String::new(), |element| format!(": {}", summary(element)));
            let supersedes = step
                .supersedes
                .as_ref()
                .map_or(String::new(), |id| format!(" (supersedes {})", line(id)));
            format!(
                "{}  {:.0}  {} by {}{text}{supersedes}",
                step.revision,
                step.time,
                step.change,
                line(&step.by)
            )
        });
        steps.chain([format!("now {}", history.status)]).collect()
    })
}

pub fn summary(element: &Element) -> String {
    brief(
        if element.element_type == ElementType::Memory { &element.content } else { &element.name },
        100,
    )
}

pub fn row(element: &Element) -> String {
    let class = element.scope.map_or(element.element_type.as_str(), |scope| scope.as_str());
    let state = match element.status {
        Status::Current if element.is_active => String::new(),
        Status::Current => "[inactive] ".into(),
        status => format!("[{status}] "),
    };
    let user = fields::of_user(&element.user_id);
    let marks = [
        element.branch.as_ref().map(|branch| format!("[on branch {}] ", line(branch))),
        element.shared.then(|| "[shared] ".into()),
        element.learned_from.as_ref().map(|_| "[learned] ".into()),
    ];
    let marks: String = marks.into_iter().flatten().collect();
    format!("{}  {class:<8} {state}{marks}{}{user}", line(&element.id), summary(element))
}

pub fn rows(page: &ElementPage, active_filters: &ActiveFilters, app: &App) -> Vec<String> {
    if let Some(cursor) = &page.next_cursor {
        app.out.note(format!(
            "{} of {}; {}",
            page.elements.len(),
            page.total,
            fields::more(cursor)
        ));
    } else if page.total == 0 {
        note_none(active_filters, app);
    }
    page.elements.iter().map(row).collect()
}

/// Names the project, the filters and a missing store, since a wrong one is the usual cause.
pub fn note_none(active_filters: &ActiveFilters, app: &App) {
    let project = app.engine.project().filter(|_| !active_filters.all_projects);
    let project = project.map(|project| format!(" in project {project}"));
    let user = app.engine.user().map_or(String::new(), |user| format!(" for user {user}"));
    let missing = app.global.store().ok().filter(|store| !store.join("annal.redb").exists());
    let missing = missing.map(|store| format!("; there is no store in {} yet", store.display()));
    app.out.note(format!(
        "none{}{user}{active_filters}{}",
        project.unwrap_or_default(),
        missing.unwrap_or_default()
    ));
}
