//! The user's choices. Each is tried out with the rules that would decide it, so an open one is not then refused.

use kah_proto::{
    Action, ArtifactKind, Cause, Change, Choice, Hindrance, Offer, Party, Refusal, Result, Role,
    Situation,
};

use super::task::role_in;
use super::{Facts, Observation, Task, TreeFacts, decide, gates, plan, table};

/// What was last seen of a task's files. The default is that nothing has changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FilesSeen {
    /// How the tree differs from the record.
    pub changes: Vec<Change>,
    /// Why the two could not be compared.
    pub failure: Option<Refusal>,
    /// See [`TreeFacts`] for these two.
    pub git_activity: Option<String>,
    pub implementing_slot: Option<String>,
    /// Design sections whose files no longer have their recorded hash.
    pub edited: Vec<ArtifactKind>,
}

impl FilesSeen {
    pub fn tree_is_as_recorded(&self) -> bool {
        self.changes.is_empty() && self.failure.is_none()
    }

    pub fn is_in_order(&self) -> bool {
        self.tree_is_as_recorded() && self.edited.is_empty()
    }

    fn tree(&self) -> Result<TreeFacts> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        Ok(TreeFacts {
            changes: self.changes.clone(),
            git_activity: self.git_activity.clone(),
            implementing_slot: self.implementing_slot.clone(),
            ..TreeFacts::default()
        })
    }
}

/// What the user may decide whenever the stage allows it.
const DECISIONS: [Choice; 8] = [
    Choice::Answer,
    Choice::Approve,
    Choice::Complete,
    Choice::Rework,
    Choice::Revise,
    Choice::Override,
    Choice::Note,
    Choice::Cancel,
];

/// The `likeliest` choices and then the other decisions, as far as the stage has them. Each is open or blocked.
pub fn offers(task: &Task, look: &FilesSeen, likeliest: &[Choice]) -> Vec<Offer> {
    let mut offers = Vec::<Offer>::new();
    for &choice in likeliest.iter().chain(&DECISIONS) {
        let is_possible = |action| table::admit(task, Party::User, &action).is_ok();
        let is_listed = offers.iter().any(|offer| offer.choice == choice);
        if is_listed || !action_of(choice).is_none_or(is_possible) {
            continue;
        }
        let blocked = refusal_of(task, look, choice).map(|refusal| Hindrance {
            code: refusal.code,
            message: refusal.message,
        });
        offers.push(Offer {
            choice,
            command: command(task, look, choice),
            blocked,
        });
    }
    offers
}

/// With any text in place of the user's. `None` for a choice that is no step, or that nothing can block.
fn action_of(choice: Choice) -> Option<Action> {
    match choice {
        Choice::Restore => Some(Action::Restore { paths: Vec::new() }),
        Choice::Approve => choice.action(String::new()),
        _ => choice.action("text".into()),
    }
}

/// Why the choice would be refused, if it would.
pub fn refusal_of(task: &Task, look: &FilesSeen, choice: Choice) -> Option<Refusal> {
    let outcome = match action_of(choice) {
        Some(action) => try_step(task, look, &action),
        None if choice == Choice::Verify => try_run(task, look),
        None => Ok(()),
    };
    outcome.err()
}

fn try_step(task: &Task, look: &FilesSeen, action: &Action) -> Result<()> {
    let facts = Facts {
        edited: look.edited.clone(),
        policy: task.policy.clone(),
        ..Facts::default()
    };
    let plan = plan(task, Party::User, action, &facts)?;
    let tree = match plan.observation {
        Observation::Compare | Observation::CompareAndRecord(_) | Observation::PlanRestore(_) => {
            look.tree()?
        }
        _ => TreeFacts::default(),
    };
    decide(plan, &tree).map(drop)
}

fn try_run(task: &Task, look: &FilesSeen) -> Result<()> {
    gates::may_begin_run(task, Party::User, &look.edited)?;
    gates::tree_may_be_checked(task, Party::User, &look.tree()?)
}

fn command(task: &Task, look: &FilesSeen, choice: Choice) -> String {
    let (name, rest) = match choice {
        Choice::Revise => ("request-changes", " --reason TEXT".into()),
        Choice::Rework => ("request-changes", " --implementation --reason TEXT".into()),
        Choice::Override => ("complete", " --override --reason TEXT".into()),
        Choice::Answer | Choice::Note => (choice.name(), " TEXT".into()),
        Choice::Edit => {
            let section = look.edited.first().map_or("KIND", |kind| kind.name());
            (choice.name(), format!(" {section}"))
        }
        Choice::Assign => {
            let role = role_in(task.state()).map_or("ROLE", Role::name);
            (choice.name(), format!(" {role} AGENT"))
        }
        _ => (choice.name(), String::new()),
    };
    format!("kahctl task {name} {}{rest}", task.id)
}

/// The situation with these `offers`.
pub fn situation_with(
    who: Option<Party>,
    cause: Cause,
    headline: String,
    text: String,
    offers: Vec<Offer>,
) -> Situation {
    let forward = [Choice::Approve, Choice::Complete, Choice::Override];
    let mut choices = offers.iter().map(|offer| offer.choice);
    Situation {
        who,
        cause,
        headline,
        text,
        question: None,
        forward: choices.find(|choice| forward.contains(choice)),
        choices: offers,
    }
}
