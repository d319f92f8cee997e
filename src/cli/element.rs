//! `annal element`, and how elements are printed.

use annal::{
    Element, ElementPage, ElementType, Json, NewElement, RemoveElement, Result, Status,
    UpdateElement,
};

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
        fields: Box<fields::Add>,
    },
    /// Show an element
    #[command(after_help = "Example:\n  annal element get deploy")]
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
        filter: Box<fields::Filter>,
    },
    /// Make a new revision of an element
    #[command(after_help = "Example:\n  annal element update deploy --inactive")]
    Update(Box<fields::Update>),
    /// Remove an element; its history stays unless it is erased
    #[command(after_help = "Example:\n  annal element remove deploy")]
    Remove(fields::Remove),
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
            let content = content.map(fields::text).transpose()?.unwrap_or_default();
            add(fields.into_request(element_type, content, app.global.project.clone()), app).await
        }
        Command::Get { id } => get(&id, app).await,
        Command::List { element_type, filter } => {
            let page = app.engine.list_elements(filter.into_request(element_type)).await?;
            app.out.reply(&page, |page| rows(page, app))
        }
        Command::Update(fields) => update(fields.into_request(None)?, app).await,
        Command::Remove(fields) => remove(fields.into_request(None), app).await,
        Command::Links { id } => app.out.reply(&app.engine.element_links(&id).await?, |links| {
            links.outgoing.iter().chain(&links.incoming).map(graph::row).collect()
        }),
        Command::History { id } => history(&id, app).await,
    }
}

pub async fn add(request: NewElement, app: &App) -> Result<()> {
    app.out.reply(&app.engine.add_element(request).await?, |element| vec![line(&element.id)])
}

pub async fn update(request: UpdateElement, app: &App) -> Result<()> {
    let element = app.engine.update_element(request).await?;
    app.out.reply(&element, |element| {
        vec![format!("{} is at revision {}", line(&element.id), element.revision)]
    })
}

pub async fn remove(request: RemoveElement, app: &App) -> Result<()> {
    let removed = app.engine.remove_element(request).await?;
    let verb = if removed.erased { "erased" } else { "forgot" };
    app.out.reply(&removed, |removed| vec![format!("{verb} {}", line(&removed.id))])
}

pub async fn get(id: &str, app: &App) -> Result<()> {
    let element = app.engine.get_element(id).await?;
    let fields: std::collections::BTreeMap<String, Json> = Json::encode(&element)?.decode()?;
    app.out.reply(&element, |element| {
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
            .chain([format!("\n{}", element.content)])
            .collect()
    })
}

pub async fn history(id: &str, app: &App) -> Result<()> {
    app.out.reply(&app.engine.element_history(id).await?, |history| {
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
    format!("{}  {class:<8} {state}{}", line(&element.id), summary(element))
}

pub fn rows(page: &ElementPage, app: &App) -> Vec<String> {
    if let Some(cursor) = &page.next_cursor {
        app.out.note(format!(
            "{} of {}; for more, pass --cursor {cursor}",
            page.elements.len(),
            page.total
        ));
    } else if page.total == 0 {
        app.out.note(
            app.engine
                .project()
                .map_or("none".into(), |project| format!("none in project {project}")),
        );
    }
    page.elements.iter().map(row).collect()
}
