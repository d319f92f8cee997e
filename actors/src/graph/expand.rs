//! Expanding a memory: a breadth-first walk along its links.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use annal_events::event::{ElementType, Omission};
use annal_events::{EventId, StoreError, Views};
use jiff::Timestamp;

use super::view::Edge;
use super::{
    ExpandMemory, Expansion, FetchStrategy, RelatedElement, SkippedElement, query, survey,
};
use crate::limits::check_fraction;
use crate::memory::{self, Element, ElementHeader, Status};
use crate::{Access, Error, ErrorCode, Hint, Result, Tokenizer};

/// A lookup costs a few microseconds and a thread some fifty, so each thread gets at least this many.
const LOOKUPS_PER_THREAD: usize = 256;

fn passes<T: PartialEq>(value: &T, include: &[T], exclude: &[T]) -> bool {
    (include.is_empty() || include.contains(value)) && !exclude.contains(value)
}

/// An element that the walk has come to.
struct Stop {
    id: String,
    subject: EventId,
    depth: usize,
    strength: f64,
    link_types: Vec<String>,
    is_wanted: bool,
}

/// What a link led to.
enum Fetched {
    Element(ElementHeader),
    Missing,
    TimedOut,
}

struct Walk<'a, 't> {
    views: &'a Views<'t>,
    access: &'a Access,
    request: &'a ExpandMemory,
    now: Timestamp,
    started: Instant,
}

/// What the walk has found. The first stop is the memory itself.
#[derive(Default)]
struct Trail {
    stops: Vec<Stop>,
    seen: HashMap<EventId, usize>,
    hops: Vec<(usize, usize)>,
    skipped: Vec<SkippedElement>,
    errors: Vec<String>,
}

impl Walk<'_, '_> {
    fn fetch_each(&self, links: &[(usize, Edge)]) -> Result<Vec<Fetched>> {
        let fetch = |(_, edge): &(usize, Edge)| {
            if self.started.elapsed() >= self.request.timeout {
                return Ok(Fetched::TimedOut);
            }
            Ok(query::resolve(self.views, self.access, edge, self.now)?
                .map_or(Fetched::Missing, Fetched::Element))
        };
        links.iter().map(fetch).collect()
    }

    fn fetch(&self, links: &[(usize, Edge)]) -> Result<Vec<Fetched>> {
        let worthwhile = links.len() / LOOKUPS_PER_THREAD;
        if worthwhile < 2 || self.request.fetch_strategy == FetchStrategy::Sequential {
            return self.fetch_each(links);
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(worthwhile);
        std::thread::scope(|scope| {
            let shares: Vec<_> = links
                .chunks(links.len().div_ceil(threads))
                .map(|share| scope.spawn(|| self.fetch_each(share)))
                .collect();
            let mut fetched = Vec::with_capacity(links.len());
            for share in shares {
                fetched.extend(share.join().map_err(|_| StoreError::Panicked("a fetch".into()))??);
            }
            Ok(fetched)
        })
    }

    /// Follows the links of the stops from `first` on, which are the last level.
    fn step(&self, trail: &mut Trail, first: usize, depth: usize) -> Result<()> {
        let request = self.request;
        let mut links = Vec::new();
        for (from, stop) in trail.stops.iter().enumerate().skip(first) {
            let edges = query::outgoing(self.views, self.access, stop.subject)?.into_iter().filter(
                |edge| {
                    edge.strength >= request.min_strength
                        && passes(&edge.link_type, &request.link_types, &request.exclude_link_types)
                },
            );
            links.extend(
                edges.map(|edge| (from, Edge { strength: edge.strength * stop.strength, ..edge })),
            );
        }
        links.sort_by(|a, b| b.1.strength.total_cmp(&a.1.strength));

        let mut reported = std::collections::HashSet::new();
        for (fetched, (from, edge)) in self.fetch(&links)?.into_iter().zip(links) {
            let error = match fetched {
                Fetched::Element(element) => {
                    trail.arrive(request, from, edge, element, depth);
                    continue;
                }
                Fetched::Missing => {
                    Error::not_found("element", &edge.to).suggest(Hint::IgnoreDanglingLinks)
                }
                Fetched::TimedOut => {
                    Error::new(ErrorCode::Timeout, format!("failed to fetch {}: timeout", edge.to))
                }
            };
            if !request.ignore_errors {
                return Err(error);
            }
            if reported.insert(edge.to)
                && (depth == 0 || !trail.errors.contains(&error.to_string()))
            {
                trail.errors.push(error.to_string());
            }
        }
        Ok(())
    }
}

impl Trail {
    fn arrive(
        &mut self,
        request: &ExpandMemory,
        from: usize,
        edge: Edge,
        element: ElementHeader,
        depth: usize,
    ) {
        let is_wanted =
            passes(&element.element_type, &request.include_types, &request.exclude_types);
        let barred = match element.status {
            Status::Current => (!element.is_active).then_some(Omission::Inactive),
            Status::Expired => Some(Omission::Expired),
            _ => Some(Omission::Superseded),
        };
        if let Some(reason) = barred.filter(|_| !self.seen.contains_key(&element.subject)) {
            let skipped = SkippedElement { id: edge.to, reason };
            if is_wanted && self.skipped.len() < 50 && !self.skipped.contains(&skipped) {
                self.skipped.push(skipped);
            }
            return;
        }
        let to = *self.seen.entry(element.subject).or_insert(self.stops.len());
        if to == self.stops.len() {
            let Edge { to: id, strength, .. } = edge;
            self.stops.push(Stop {
                id,
                subject: element.subject,
                depth,
                strength,
                link_types: Vec::new(),
                is_wanted,
            });
        }
        if !self.stops[to].link_types.contains(&edge.link_type) {
            self.stops[to].link_types.push(edge.link_type);
        }
        self.hops.push((from, to));
    }
}

pub fn expand(
    views: &Views<'_>,
    access: &Access,
    request: &ExpandMemory,
    tokenizer: &dyn Tokenizer,
    now: Timestamp,
) -> Result<Expansion> {
    let (id, wanted) = (&request.memory_id, Some(ElementType::Memory));
    if id.is_empty() {
        return Err(Error::invalid("memory_id is required")
            .with_hint("give the id of the memory to start from"));
    }
    check_fraction("the least strength", request.min_strength)?;
    let root =
        memory::find(views, access, id, false)?.ok_or_else(|| memory::not_found(wanted, id))?;
    root.check_type(wanted)?;

    let walk = Walk { views, access, request, now, started: Instant::now() };
    let start = Stop {
        id: root.body.id.clone(),
        subject: root.subject,
        depth: 0,
        strength: 1.0,
        link_types: Vec::new(),
        is_wanted: false,
    };
    let mut trail =
        Trail { stops: vec![start], seen: [(root.subject, 0)].into(), ..Trail::default() };
    let (mut first, mut found) = (0, 0);
    for depth in 0..=request.max_depth {
        let end = trail.stops.len();
        if first == end || found > request.max_elements {
            break;
        }
        walk.step(&mut trail, first, depth)?;
        found += trail.stops[end..].iter().filter(|stop| stop.is_wanted).count();
        first = end;
    }

    let (mut related_elements, mut relationship_map) = (Vec::new(), BTreeMap::new());
    for stop in trail.stops.iter().filter(|stop| stop.is_wanted).take(request.max_elements) {
        let Some(element) = memory::by_subject(views, stop.subject)? else {
            continue;
        };
        let Element {
            id,
            element_type,
            name,
            description,
            version,
            author,
            tags,
            is_active,
            created_at,
            updated_at,
            ..
        } = element.into_element(now);
        // A project's element and the global that it shadows share an entry.
        let types: &mut Vec<_> = relationship_map.entry(id.clone()).or_default();
        for link_type in &stop.link_types {
            if !types.contains(link_type) {
                types.push(link_type.clone());
            }
        }
        let (depth, strength) = (stop.depth, stop.strength);
        related_elements.push(RelatedElement {
            id,
            element_type,
            name,
            description,
            version,
            author,
            tags,
            is_active,
            created_at,
            updated_at,
            depth,
            strength,
        });
    }
    let mut expansion = Expansion {
        memory: root.into_element(now),
        related_elements,
        relationship_map,
        total_elements: 0,
        tokens_saved: 0,
        tokens: 0,
        fetch_duration_ms: walk.started.elapsed().as_millis() as u64,
        truncated: found > request.max_elements,
        cycles: survey::cycles(trail.hops, |stop| trail.stops[stop].id.clone()),
        skipped: trail.skipped,
        errors: trail.errors,
    };
    expansion.recount(tokenizer)?;
    expansion.prune(request.max_tokens.unwrap_or(u64::MAX), tokenizer)?;
    Ok(expansion)
}
