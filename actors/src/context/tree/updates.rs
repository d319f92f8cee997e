//! What a window has yet to be told of a tree. Nothing that was sent changes, so a line is
//! corrected by a later one of the same title.

use std::collections::BTreeMap;

use annal_events::event::{Fact, Included, Part, RunStatus, Section};

use super::build::TreeBuilder;
use super::prompt::{self, Line};
use crate::Result;
use crate::context::layout::fact;
use crate::context::select::SessionBuild;
use crate::session::state::view::{self, Tool, VIEW};
use crate::session::state::workflow::Workflow;

impl TreeBuilder<'_, '_, '_> {
    fn line(&self, source: Fact) -> Result<Line> {
        let (title, description) = fact::words(self.history, &source)?;
        Ok(Line { source, title, description })
    }

    /// What the view has under the title of a line whose node has left the tree.
    fn look_up(&self, said: &Line) -> Result<Option<Fact>> {
        let (table, session) = (self.history.views.table(&VIEW)?, self.session);
        let value =
            |section, key| Ok(table.get(&view::value(session, section, key))?.map(Fact::Value));
        let workflow = |name| table.get::<Workflow>(&view::workflow(session, name));
        match said.title.split_once(' ').unwrap_or((&said.title, "")) {
            ("Task", "") => value(Section::Task, ""),
            ("Preference", key) => value(Section::Preferences, key),
            ("User", key) => value(Section::UserData, key),
            ("Tool", name) => Ok(table
                .get::<Tool>(&view::tool(session, name))?
                .map(|row| Fact::Activity(row.latest))),
            ("Workflow", name) => match (workflow(name)?, name.split_once(", step ")) {
                (None, Some((name, step))) => {
                    Ok(workflow(name)?.and_then(|row| step_of(&row, step, said)))
                }
                (row, _) => Ok(row.as_ref().map(Workflow::fact)),
            },
            _ => Ok(None),
        }
    }

    /// What holds in place of the last line of a title, if that does not.
    fn correction(&self, said: &Line, tree: &[Line]) -> Result<Option<Line>> {
        let mut present: Vec<_> =
            tree.iter().filter(|line| line.title == said.title).cloned().collect();
        let newest = present.iter().map(Line::sequence).max();
        present.retain(|line| Some(line.sequence()) == newest);
        if present.is_empty() {
            present.extend(self.look_up(said)?.map(|source| self.line(source)).transpose()?);
        }
        let holds = present.iter().any(|line| said.says(line));
        Ok(present.into_iter().next().filter(|_| !holds))
    }
}

/// A step that its workflow no longer keeps must not be left running or failed.
fn step_of(workflow: &Workflow, name: &str, said: &Line) -> Option<Fact> {
    let is_urgent = [RunStatus::Running, RunStatus::Failed]
        .iter()
        .any(|status| said.description.starts_with(status.as_str()));
    match workflow.steps.iter().find(|step| step.name == name) {
        Some(step) => Some(Fact::Activity(step.event)),
        None => is_urgent.then(|| Fact::Lapsed(Box::new(said.source.clone()))),
    }
}

impl SessionBuild<'_, '_, '_> {
    /// The lines of the tree that `window` lacks, and corrections of those that it has, if the
    /// request wants the tree. Calls are left out, since a window has its own, and a digest of
    /// those that failed before it.
    pub(in crate::context) fn state_lines(&self, window: &[Included]) -> Result<Vec<Included>> {
        let (inputs, request) = (self.inputs, self.inputs.request);
        let Some(options) = &request.tree else {
            return Ok(Vec::new());
        };
        let builder = TreeBuilder {
            history: &inputs.history,
            access: inputs.recall.access,
            session: self.session,
            state: self.state,
        };
        let query = options.query.as_deref().or(request.query.as_deref());
        let (nodes, _) = inputs.trees.nodes(&builder, query, options)?;
        let mut tree = Line::all(&nodes);
        tree.retain(|line| !matches!(line.source, Fact::Call { .. }));

        let mut said = Vec::new();
        for Included { part, .. } in window {
            if let Part::Fact(source) = part {
                said.push(builder.line(source.clone())?);
            }
        }
        let mut updates = prompt::within(&tree, options, self.room / 4, inputs.counter.tokenizer);
        let is_said = |line: &Line| said.iter().any(|said| said.says(line));
        // A cut line stands for its whole, wherever this build's room would cut it.
        updates.retain(|line| {
            !is_said(line) && !tree.iter().any(|whole| line.says(whole) && is_said(whole))
        });

        let last: BTreeMap<_, _> =
            said.iter().chain(&updates).map(|line| (&line.title, line)).collect();
        let corrections = last
            .into_values()
            .map(|line| builder.correction(line, &tree))
            .collect::<Result<Vec<_>>>()?;
        let lines = updates.into_iter().chain(corrections.into_iter().flatten());
        Ok(lines.map(|line| Part::Fact(line.source).into()).collect())
    }
}
