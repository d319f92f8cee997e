//! The context tree: a session's present state, as a view that only its events change.

mod build;
mod node;
mod prompt;
mod template;
mod updates;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use annal_events::{Hash, Json, Views};
use build::TreeBuilder;
use lru::LruCache;
pub use node::{ContextNode, ContextTree, NodeType};

use super::{Selector, TreeOptions};
use crate::index::text;
use crate::limits::{LIST_ITEMS, check_count};
use crate::session::history::History;
use crate::session::state::view::{self, VIEW};
use crate::session::{self, query};
use crate::{Access, Result, patterns};

/// What a query adds to a node that has one of its words. Two count, which outranks all else.
const RAISE: u32 = 50;

/// Recent trees. A key names the last change to all that its tree is made from, so none is ever stale.
pub(super) struct TreeCache(Mutex<LruCache<Hash, Arc<Vec<ContextNode>>>>);

impl Default for TreeCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(const { NonZeroUsize::new(64).unwrap() })))
    }
}

impl TreeCache {
    /// The ranked nodes, and whether they were cached.
    fn nodes(
        &self,
        builder: &TreeBuilder<'_, '_, '_>,
        query: Option<&str>,
        options: &TreeOptions,
    ) -> Result<(Arc<Vec<ContextNode>>, bool)> {
        let TreeOptions { template, max_executions, .. } = options;
        check_count("tool executions", *max_executions, LIST_ITEMS)?;
        let (views, state) = (builder.history.views, builder.state);
        let own: Option<u64> = views.table(&VIEW)?.get(&view::changed(builder.session))?;
        let erasure: Option<u64> =
            views.table(&session::VIEW)?.get(&session::view::last_erasure())?;
        let versions = (
            builder.session,
            own,
            state.revision(),
            state.settings.cleared,
            erasure,
            patterns::last_change(views)?,
        );
        let asked = (builder.access.partition(), query, template, max_executions);
        let key = Hash::of(Json::encode(&(versions, asked))?.as_str());
        let trees = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(nodes) = trees().get(&key) {
            return Ok((nodes.clone(), true));
        }
        let mut nodes = builder.nodes(*max_executions)?;
        if let Some(template) = template {
            nodes = template::under(template, nodes)?;
        }
        let overlap = text::overlap_with(query.unwrap_or_default());
        let words = |node: &ContextNode| {
            overlap(&format!("{} {}", node.title, node.description)).div_ceil(text::WORD_OVERLAP)
        };
        ContextNode::rank(&mut nodes, &|node| RAISE * words(node).min(2) as u32);
        let nodes = Arc::new(nodes);
        trees().put(key, nodes.clone());
        Ok((nodes, false))
    }
}

impl Selector {
    /// A session's context tree.
    pub fn tree(
        &self,
        views: &Views<'_>,
        access: &Access,
        id: &str,
        options: &TreeOptions,
    ) -> Result<ContextTree> {
        let (session, state) = query::find(views, access, id)?;
        let builder = TreeBuilder {
            history: &History::of(views, Some(session))?,
            access,
            session,
            state: &state,
        };
        let (nodes, cached) = self.trees.nodes(&builder, options.query.as_deref(), options)?;
        let lines = prompt::within(&prompt::Line::all(&nodes), options, u64::MAX, &*self.tokenizer);
        let prompt = prompt::text(&lines);
        Ok(ContextTree { session: id.into(), nodes: nodes.to_vec(), prompt, cached })
    }
}
