//! Random commands against a naive model: a list of memories, searched from end to end.

use annal::{
    Audience, Engine, ErrorCode, ListElements, NewElement, Options, PackRequest, Rebuild,
    RemoveElement, Scope, Status, UpdateElement,
};
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::select;

use crate::fixture::*;

type Name = Option<&'static str>;

#[derive(Debug, Clone, PartialEq)]
struct Fact {
    project: Name,
    scope: Scope,
    agent: Name,
    key: Name,
    content: &'static str,
}

#[derive(Debug, Clone)]
enum Command {
    Add(Name, Fact, u8),
    Update {
        project: Name,
        id: &'static str,
        content: &'static str,
        key: Name,
        expected: Option<u64>,
    },
    Remove {
        project: Name,
        id: &'static str,
        erase: bool,
    },
    Rebuild,
}

struct Memory {
    id: String,
    fact: Fact,
    tenths: u8,
    revision: u64,
    status: Status,
}

/// Oldest first.
#[derive(Default)]
struct Model(Vec<Memory>);

impl Model {
    fn at(&self, project: Name, id: &str) -> Option<usize> {
        self.0.iter().position(|memory| memory.id == id && memory.fact.project == project)
    }

    fn take_key(&mut self, fact: &Fact) {
        for other in &mut self.0 {
            if fact.key.is_some()
                && other.status == Status::Current
                && other.fact == (Fact { content: other.fact.content, ..*fact })
            {
                other.status = Status::Superseded;
            }
        }
    }

    /// Each command gives the revision that it reaches.
    fn add(&mut self, id: Name, fact: Fact, tenths: u8, generated: &str) -> Result<u64, ErrorCode> {
        let is_twin = |memory: &Memory| memory.status == Status::Current && memory.fact == fact;
        let revision = match id.map(|id| self.at(fact.project, id)) {
            Some(Some(at)) if self.0[at].status == Status::Forgotten => {
                self.0.remove(at).revision + 1
            }
            Some(Some(at)) if is_twin(&self.0[at]) && self.0[at].tenths == tenths => {
                return Ok(self.0[at].revision);
            }
            Some(Some(_)) => return Err(ErrorCode::AlreadyExists),
            None if let Some(at) =
                self.0.iter().position(|memory| memory.id == generated && is_twin(memory)) =>
            {
                let twin = &mut self.0[at];
                twin.revision += u64::from(twin.tenths != tenths);
                twin.tenths = tenths;
                return Ok(twin.revision);
            }
            None if self.0.iter().any(is_twin) => panic!("a twin was added"),
            _ => 1,
        };
        self.take_key(&fact);
        self.0.push(Memory {
            id: id.unwrap_or(generated).into(),
            fact,
            tenths,
            revision,
            status: Status::Current,
        });
        Ok(revision)
    }

    fn target(&self, project: Name, id: &str) -> Result<usize, ErrorCode> {
        let at = self.at(project, id).or(self.at(None, id));
        at.filter(|&at| self.0[at].status != Status::Forgotten).ok_or(ErrorCode::NotFound)
    }

    fn update(
        &mut self,
        at: usize,
        content: &'static str,
        key: Name,
        expected: Option<u64>,
    ) -> Result<u64, ErrorCode> {
        let old = &self.0[at];
        if old.status == Status::Superseded
            || expected.is_some_and(|expected| expected != old.revision)
        {
            return Err(ErrorCode::Conflict);
        }
        let fact = Fact { content, key: key.or(old.fact.key), ..old.fact };
        if fact != old.fact {
            self.take_key(&fact);
            let memory = &mut self.0[at];
            (memory.fact, memory.status, memory.revision) =
                (fact, Status::Current, memory.revision + 1);
        }
        Ok(self.0[at].revision)
    }

    fn remove(&mut self, at: usize, erase: bool) -> u64 {
        self.0[at].status = Status::Forgotten;
        self.0[at].revision += 1;
        if erase { self.0.remove(at).revision } else { self.0[at].revision }
    }

    fn pack(&self, project: Name, agent: Name) -> Vec<String> {
        let weight = |scope| {
            [Scope::Global, Scope::Project, Scope::Repo, Scope::Task, Scope::Agent]
                .iter()
                .position(|it| *it == scope)
        };
        let mut served: Vec<_> = self.0.iter().rev().collect();
        served.retain(|Memory { fact, status, tenths, .. }| {
            *status == Status::Current
                && *tenths >= 3
                && [None, project].contains(&fact.project)
                && [None, agent].contains(&fact.agent)
        });
        served.sort_by_key(|memory| {
            std::cmp::Reverse((weight(memory.fact.scope).unwrap() + 1) * usize::from(memory.tenths))
        });
        served.iter().map(|memory| memory.id.clone()).collect()
    }
}

fn commands() -> impl Strategy<Value = Vec<Command>> {
    let (project, id) = (|| of(select(&["p", "p2"][..])), || select(&["a", "b", "c"][..]));
    let (content, key) = (|| select(&["x", "y", "z"][..]), || of(select(&["k", "l"][..])));
    let fact = (project(), prop::bool::weighted(0.2), key(), content()).prop_map(
        |(project, for_agent, key, content)| {
            let plain = if project.is_some() { Scope::Project } else { Scope::Global };
            Fact {
                project,
                scope: if for_agent { Scope::Agent } else { plain },
                agent: for_agent.then_some("bot"),
                key,
                content,
            }
        },
    );
    let command = prop_oneof![
        10 => (of(id()), fact, select(&[2u8, 3, 5, 10][..])).prop_map(|(id, fact, tenths)| Command::Add(id, fact, tenths)),
        5 => (project(), id(), content(), key(), of(1..3u64))
            .prop_map(|(project, id, content, key, expected)| Command::Update { project, id, content, key, expected }),
        4 => (project(), id(), any::<bool>()).prop_map(|(project, id, erase)| Command::Remove { project, id, erase }),
        1 => Just(Command::Rebuild),
    ];
    prop::collection::vec(command, 1..60)
}

fn within(store: &Engine, project: Name) -> Engine {
    project.map_or(store.clone(), |project| store.in_project(project))
}

async fn step(store: &Engine, model: &mut Model, command: Command) {
    let (actual, expected) = match command {
        Command::Add(id, fact, tenths) => {
            let mut new = NewElement::memory(fact.content)
                .scope(fact.scope)
                .confidence(f64::from(tenths) / 10.0);
            [new.id, new.agent_id, new.key] =
                [id, fact.agent, fact.key].map(|name| name.map(String::from));
            let added = within(store, fact.project).add_element(new).await;
            let expected =
                model.add(id, fact, tenths, added.as_ref().map_or("", |memory| &memory.id));
            (added.map(|memory| memory.revision), expected)
        }
        Command::Update { project, id, content, key, expected } => {
            let mut update = UpdateElement::new(id).content(content);
            (update.key, update.if_revision) = (key.map(String::from), expected);
            let updated =
                within(store, project).update_element(update).await.map(|memory| memory.revision);
            (
                updated,
                model.target(project, id).and_then(|at| model.update(at, content, key, expected)),
            )
        }
        Command::Remove { project, id, erase } => {
            let target = if erase {
                model.at(project, id).ok_or(ErrorCode::NotFound)
            } else {
                model.target(project, id)
            };
            let removed =
                within(store, project).remove_element(RemoveElement::new(id).erase(erase)).await;
            (removed.map(|removed| removed.revision), target.map(|at| model.remove(at, erase)))
        }
        Command::Rebuild => return drop(store.rebuild(Rebuild::default()).await.unwrap()),
    };
    assert_eq!(actual.map_err(|error| error.code()), expected);
}

async fn check(commands: Vec<Command>) {
    let (store, mut model) =
        (Store::with(Options::default().tokenizer(Words)).await, Model::default());
    for command in commands {
        step(&store, &mut model, command).await;
        let filter = ListElements::default().all_projects(true).statuses(Status::ALL).limit(100);
        let stored = store.list_elements(filter).await.unwrap().elements;
        let stored = stored
            .iter()
            .map(|it| (&it.id, it.project_id.as_deref(), &*it.content, it.revision, it.status));
        let modelled = model
            .0
            .iter()
            .rev()
            .map(|it| (&it.id, it.fact.project, it.fact.content, it.revision, it.status));
        assert_eq!(stored.collect::<Vec<_>>(), modelled.collect::<Vec<_>>());
    }
    for (project, agent) in
        [(None, None), (None, Some("bot")), (Some("p"), None), (Some("p2"), Some("bot"))]
    {
        let audience = agent.map_or(Audience::default(), |agent| Audience::default().agent(agent));
        assert_eq!(
            packed(&within(&store, project), PackRequest::default().audience(audience)).await,
            model.pack(project, agent)
        );
    }
    store.assert_sound().await;
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn random_commands_agree_with_the_model_and_with_a_replay(commands in commands()) {
        block_on(check(commands));
    }
}
