//! Which frames a request calls for.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use annal_events::Views;
use annal_events::event::{FrameTask, JobSpec, Node, NodeKind, Task};

use crate::frames::query::Tree;
use crate::frames::{Enqueue, default_type, scanned};
use crate::limits::check_name;
use crate::queue::{self, Planned};
use crate::workspace::{Site, Target, classify, site, source, walk};
use crate::{Access, Error, ErrorCode, Providers, Registered, Result, Tokenizer, Writer};

/// What calls are planned with. A dry run uses it too, and passes no mailbox.
pub struct Planning {
    pub(crate) providers: Providers,
    pub(crate) tokenizer: Arc<dyn Tokenizer>,
}

struct Planner<'a, 't> {
    tree: Tree<'a, 't>,
    site: &'a Site,
    tokenizer: &'a dyn Tokenizer,
    writer: &'a Writer,
    provider: (&'a str, &'a Registered),
    frame_type: String,
    /// For a dry run, the disk as it is: no scan may be logged to learn of it.
    unscanned: Option<BTreeMap<String, Vec<(String, Node)>>>,
    plan: Vec<Planned>,
}

/// Fills a template in one pass, so that a path that holds `{file_size}` stays as it is.
fn fill(template: &str, path: &str, node: &Node) -> String {
    let node_type = if node.kind == NodeKind::Folder { "directory" } else { "file" };
    let fill_rest = |part: &str| {
        part.replace("{node_type}", node_type).replace("{file_size}", &node.size.to_string())
    };
    template.split("{path}").map(fill_rest).collect::<Vec<_>>().join(path)
}

impl Planner<'_, '_> {
    fn prompt(
        &self,
        template: &Option<String>,
        name: &str,
        path: &str,
        node: &Node,
    ) -> Result<String> {
        match template.as_deref().filter(|template| !template.trim().is_empty()) {
            Some(template) => Ok(fill(template, path, node)),
            None if self.provider.1.is_local => Ok(String::new()),
            None => Err(Error::new(
                ErrorCode::MissingPrompts,
                format!("the writer {} has no {name}", self.writer.id),
            )),
        }
    }

    /// The system prompt and the instruction.
    fn prompts(&self, path: &str, node: &Node) -> Result<(String, String)> {
        let (template, name) = match node.kind {
            NodeKind::Folder => (&self.writer.user_prompt_directory, "user_prompt_directory"),
            _ => (&self.writer.user_prompt_file, "user_prompt_file"),
        };
        let system = self.prompt(&self.writer.system_prompt, "system_prompt", path, node)?;
        Ok((system, self.prompt(template, name, path, node)?))
    }

    /// The input of a call for a file, or for a folder with so many `children`.
    fn estimate(&self, spec: &JobSpec, path: &str, children: Option<u64>) -> u64 {
        let (max_input, max_output) = self.provider.1.limits.per_call();
        let count = |text: &str| self.tokenizer.count(text);
        let material = match children {
            // Notes that are yet to be written are taken to be as long as they may be.
            Some(children) => children.saturating_mul(max_output),
            None => classify::read(&self.site.root, path)
                .map_or(0, |file| count(&source::text(path, &file))),
        };
        material.saturating_add(count(&spec.system) + count(&spec.instruction)).min(max_input)
    }

    /// Plans the children before their folder. Returns the index of the node's own call, if it needs one.
    fn visit(&mut self, path: String, node: Node, force: bool) -> Result<Option<usize>> {
        let is_folder = node.kind == NodeKind::Folder;
        if !is_folder && node.kind != NodeKind::Text
            || !force && self.tree.head(&path, &node, &self.frame_type)?.is_some()
        {
            return Ok(None);
        }
        let children = match &mut self.unscanned {
            _ if !is_folder => Vec::new(),
            Some(live) => live.remove(&path).unwrap_or_default(),
            None => self.tree.children(&path)?,
        };
        let (notes, mut after) = (children.len() as u64, Vec::new());
        for (path, node) in children {
            after.extend(self.visit(path, node, false)?);
        }

        let (writer, (name, provider)) = (self.writer, self.provider);
        let (system, instruction) = self.prompts(&path, &node)?;
        let task = Task::Frame(FrameTask {
            root: self.site.name()?.into(),
            path: path.clone(),
            node,
            frame_type: self.frame_type.clone(),
            force,
        });
        let spec =
            JobSpec { writer: writer.id.clone(), provider: name.into(), system, instruction, task };
        // A watch plans after every change, and must not read its whole backlog each time.
        let is_shared = !force
            && self.unscanned.is_none()
            && queue::has_job(self.tree.views, self.tree.project, &spec)?;
        let tokens = if provider.is_local || is_shared {
            0
        } else {
            self.estimate(&spec, &path, is_folder.then_some(notes))
        };
        self.plan.push(Planned { spec, tokens, after });
        Ok(Some(self.plan.len() - 1))
    }
}

impl Planning {
    /// The target as a task, and the calls that it needs, children first. The last is its own.
    pub(crate) fn plan(
        &self,
        views: &Views<'_>,
        access: &Access,
        store: &Path,
        Enqueue { site, writer, request }: &Enqueue,
    ) -> Result<(FrameTask, Vec<Planned>)> {
        let tree = Tree::of(views, access.project(), site.name()?)?;
        let (path, mut node) = match (tree.id, &request.target) {
            // A dry run logs no first scan, and takes its node from the disk.
            (None, Target::Path(given)) if request.dry_run => {
                (site.resolve(given)?, Node::default())
            }
            (_, target) => scanned(&tree, site, target)?,
        };
        let provider = writer.provider_among(&self.providers)?;
        let frame_type = request.frame_type.clone().unwrap_or_else(|| default_type(&writer.id));
        check_name("the frame's type", &frame_type)?;

        let mut unscanned = None;
        if request.dry_run {
            let live = walk::walk(site, store, &path)?.nodes;
            node = *live.get(&path).ok_or_else(|| site.not_in_tree(&path))?;
            let by_folder: &mut BTreeMap<_, Vec<_>> = unscanned.insert(Default::default());
            live.into_iter().for_each(|child| {
                by_folder.entry(site::split(&child.0).0.to_owned()).or_default().push(child)
            });
        }
        if !matches!(node.kind, NodeKind::Text | NodeKind::Folder) {
            let what = if node.kind == NodeKind::Secret {
                "probably holds a credential"
            } else {
                "is binary"
            };
            return Err(Error::invalid(format!("{path} {what}, so it is never sent or outlined"))
                .with_hint("write a note yourself with `annal context put`"));
        }
        let task = FrameTask {
            root: site.name()?.into(),
            path: path.clone(),
            node,
            frame_type: frame_type.clone(),
            force: request.force,
        };
        let mut planner = Planner {
            tree,
            site,
            tokenizer: &*self.tokenizer,
            writer,
            provider,
            frame_type,
            unscanned,
            plan: Vec::new(),
        };
        // A writer that lacks prompts is refused even where it would have nothing to do.
        planner.prompts(&path, &node)?;
        planner.visit(path, node, request.force)?;
        Ok((task, planner.plan))
    }
}
