//! The context tree: a session's present state, as a view that only its events change.

mod grow;
mod node;
mod request;
mod template;
mod view;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use annal_events::event::{Fact, Included, Part, SessionValue};
use annal_events::{EventId, Hash, Json, Views};
use grow::Grower;
use lru::LruCache;
pub use node::{ContextNode, ContextTree, NodeType};
pub use request::{RecordActivity, SetState, TreeOptions};
pub(crate) use view::VIEW;

use super::history::History;
use super::layout::{fact, notice};
use super::query;
use super::window::Sitting;
use crate::{Access, Result, Services, Tokenizer, patterns, search};

/// What a query adds to a node that has one of its words. Two count, which outranks all else.
const RAISE: u32 = 50;

/// Recent trees. A key names the last change to all that its tree is made from, so none is ever stale.
pub(crate) struct Trees(Mutex<LruCache<Hash, Arc<Vec<ContextNode>>>>);

impl Default for Trees {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(const { NonZeroUsize::new(64).unwrap() })))
    }
}

impl Trees {
    /// The ranked nodes, and whether they were cached.
    fn nodes(
        &self,
        grower: &Grower<'_, '_, '_>,
        id: &str,
        query: Option<&str>,
        template: Option<&Json>,
    ) -> Result<(Arc<Vec<ContextNode>>, bool)> {
        let (views, state) = (grower.history.views, grower.state);
        let own: Option<u64> = views.table(&VIEW)?.get(&view::changed(grower.session))?;
        let erasure: Option<u64> = views.table(&super::VIEW)?.get(&super::view::last_erasure())?;
        let versions = (
            grower.session,
            own,
            state.entries,
            state.settings.cleared,
            erasure,
            patterns::last_change(views)?,
        );
        let key =
            Hash::of(Json::encode(&(versions, grower.access.project(), query, template))?.as_str());
        let trees = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(nodes) = trees().get(&key) {
            return Ok((nodes.clone(), true));
        }
        let mut nodes = template::merge(
            template.map(template::read).transpose()?.unwrap_or_default(),
            grower.nodes(id)?,
        );
        let overlap = search::overlap_with(query.unwrap_or_default());
        let words = |node: &ContextNode| {
            overlap(&format!("{} {}", node.title, node.description)).div_ceil(search::WORD_OVERLAP)
        };
        ContextNode::rank(&mut nodes, &|node| RAISE * words(node).min(2) as u32);
        let nodes = Arc::new(nodes);
        trees().put(key, nodes.clone());
        Ok((nodes, false))
    }
}

/// The first of these lines that fit the limits together. A line that is too long is passed over.
fn within<'n>(
    lines: Vec<(&'n Fact, &'n ContextNode)>,
    options: &TreeOptions,
    room: u64,
    tokenizer: &dyn Tokenizer,
) -> (Vec<&'n Fact>, String) {
    let (mut facts, mut text) = (Vec::new(), format!("## {}\n", notice::STATE));
    for (source, node) in lines {
        let longer = text.clone() + &fact::line(&node.title, &node.description);
        if facts.len() < options.max_nodes
            && tokenizer.count(&longer) <= options.max_tokens.min(room)
        {
            facts.push(source);
            text = longer;
        }
    }
    let text = if facts.is_empty() { String::new() } else { text };
    (facts, text)
}

pub fn tree(
    services: &Services,
    views: &Views<'_>,
    access: &Access,
    id: &str,
    options: &TreeOptions,
) -> Result<ContextTree> {
    let (session, state) = query::find(views, access, id)?;
    let grower =
        Grower { history: &History::of(views, Some(session))?, access, session, state: &state };
    let (nodes, cached) =
        services.trees.nodes(&grower, id, options.query.as_deref(), options.template.as_ref())?;
    let (_, prompt) = within(ContextNode::flatten(&nodes), options, u64::MAX, &*services.tokenizer);
    Ok(ContextTree { session: id.into(), nodes: nodes.to_vec(), prompt, cached })
}

/// Whether a key has this value already.
pub(super) fn holds(views: &Views<'_>, session: EventId, wanted: &SessionValue) -> Result<bool> {
    let event = views.table(&VIEW)?.get(&view::value(session, wanted.section, &wanted.key))?;
    let present =
        event.map(|event| views.log().payload::<SessionValue>(event)).transpose()?.flatten();
    Ok(present.and_then(|present| present.value) == wanted.value)
}

impl Sitting<'_, '_, '_> {
    /// The lines of the tree that `window` does not end by saying, if the request wants the tree.
    /// Calls are left out, since a window has its own, and a digest of those that failed before it.
    /// `since` is the position of the request before.
    pub(super) fn state_lines(
        &self,
        window: &[Included],
        since: Option<u64>,
    ) -> Result<Vec<Included>> {
        let (desk, request) = (self.desk, self.desk.request);
        let (Some(options), Some(id)) = (&request.tree, &request.session) else {
            return Ok(Vec::new());
        };
        let grower = Grower {
            history: &desk.history,
            access: desk.recall.access,
            session: self.session,
            state: self.state,
        };
        let (nodes, _) = desk.trees.nodes(
            &grower,
            id,
            options.query.as_deref().or(request.query.as_deref()),
            options.template.as_ref(),
        )?;
        let mut lines = ContextNode::flatten(&nodes);
        lines.retain(|(source, _)| !matches!(source, Fact::Call { .. }));
        let (facts, _) = within(lines, options, self.room / 4, desk.scales.tokenizer);
        let said: Vec<_> = window
            .iter()
            .filter_map(|it| if let Part::Fact(source) = &it.part { Some(source) } else { None })
            .collect();
        // Words under one title can change and then change back, so only the last count as said.
        let is_said = |source: &Fact| match source {
            Fact::Words(title, _)
                if facts
                    .iter()
                    .filter(|other| matches!(other, Fact::Words(own, _) if own == title))
                    .count()
                    == 1 =>
            {
                said.iter().rfind(|said| matches!(said, Fact::Words(own, _) if own == title))
                    == Some(&source)
            }
            _ => said.contains(&source),
        };
        let unset = since
            .filter(|_| !said.is_empty())
            .map(|since| grower.unset_since(since))
            .transpose()?
            .unwrap_or_default();
        Ok(facts
            .iter()
            .copied()
            .filter(|source| !is_said(source))
            .cloned()
            .chain(unset)
            .map(|source| Part::Fact(source).into())
            .collect())
    }
}
