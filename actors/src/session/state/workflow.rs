//! How a workflow stands, given its own records and those of its steps.

use annal_events::EventId;
use annal_events::event::{Activity, Fact, RunStatus};
use serde::{Deserialize, Serialize};

/// How many steps are kept.
const STEPS: usize = 10;

/// The last record of a step.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub name: String,
    pub event: EventId,
    pub status: RunStatus,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Workflow {
    pub name: String,
    pub status: RunStatus,
    pub latest: EventId,
    /// The last record of the workflow itself.
    own: Option<(EventId, RunStatus)>,
    /// Oldest first.
    pub steps: Vec<Step>,
}

impl Workflow {
    pub(crate) fn record(&mut self, event: EventId, activity: &Activity) {
        self.name = activity.workflow.clone().unwrap_or_default();
        self.latest = event;
        match activity.step.clone() {
            Some(name) => self.record_step(Step { name, event, status: activity.status }),
            None => self.record_own(event, activity.status),
        }
    }

    /// Its end is that of its running steps too, and a start after that begins a new run.
    fn record_own(&mut self, event: EventId, status: RunStatus) {
        if status != RunStatus::Running {
            self.steps.retain(|step| step.status != RunStatus::Running);
        } else if let Some((end, _)) = self.own.filter(|(_, own)| *own != RunStatus::Running) {
            self.steps.retain(|step| step.event > end);
        }
        (self.own, self.status) = (Some((event, status)), status);
    }

    fn record_step(&mut self, new: Step) {
        let status = new.status;
        self.steps.retain(|step| step.name != new.name);
        // The oldest goes, of those that matter least.
        if self.steps.len() >= STEPS {
            let weight = |step: &Step| {
                (step.status == RunStatus::Running, step.status == RunStatus::Failed, step.event)
            };
            let least = self.steps.iter().map(weight).min();
            self.steps.retain(|step| Some(weight(step)) != least);
        }
        self.steps.push(new);
        let (since, own) = self.own.unzip();
        let is_running = self.steps.iter().any(|step| step.status == RunStatus::Running)
            || status == RunStatus::Succeeded && own == Some(RunStatus::Running);
        let has_failed = |step: &Step| step.status == RunStatus::Failed && Some(step.event) > since;
        self.status = match (is_running, self.steps.iter().any(has_failed)) {
            (true, _) => RunStatus::Running,
            (_, true) => RunStatus::Failed,
            _ => status,
        };
    }

    /// Its own record, while that holds.
    pub(crate) fn fact(&self) -> Fact {
        match self.own {
            Some((event, own)) if own == self.status => Fact::Activity(event),
            _ => Fact::Workflow { record: self.latest, status: self.status },
        }
    }
}
