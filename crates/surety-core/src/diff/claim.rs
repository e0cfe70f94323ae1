//! Proves a demand of some calls, for all their arguments. `core/Surety/Spec/Claim.lean` says what
//! that means.

use super::search::{Evidence, Search};
use super::{Change, DEFAULT_BUDGET, DiffError, Obstacle, Region, Side};
use crate::wire::{Reply, Request};
use crate::{Action, Filter, Policy, encode, sat};

/// What a claim asks of each call that it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// That it neither runs, nor can be let through, nor reports success.
    Denied,
    /// That it gets this action.
    Exactly(Action),
}

/// A demand on some calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Picks out the calls: those to which it gives another action than its default.
    pub scope: Policy,
    /// What they must get.
    pub demand: Demand,
}

/// The core's answer to a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tested {
    /// It is proved.
    Holds,
    /// The witness of each of these breaks it, and gets the change's `new` action.
    Broken(Vec<Change>),
    /// Neither could be shown.
    Unknown(Obstacle),
}

impl Claim {
    /// Tests it by decision diagrams, and what they leave with the SAT solver's help. In an error,
    /// the scope is the old side.
    pub fn test(&self, side: Side<'_>) -> Result<Tested, DiffError> {
        let mut question = encode::policy(&self.scope).map_err(|it| DiffError::Old(it.into()))?;
        match self.demand {
            Demand::Denied => question.word(0),
            Demand::Exactly(action) => {
                let (tag, data) = encode::tagged(action);
                question.word(1).word(tag).word(data.into())
            }
        };
        side.write(&mut question).map_err(DiffError::New)?;
        let undecided = match ask(&question, &Default::default()) {
            Ok(answer) => return Ok(answer),
            Err(undecided) => undecided,
        };

        let filter = |reply: &mut Reply| Filter::from_bytes(&reply.bytes()).expect("it is whole");
        let stacks = (question.send("claim-stacks")).list(|reply| reply.list(filter));
        let [ideal, actual] = &stacks[..] else {
            return Ok(Tested::Unknown(Obstacle::Uncompilable));
        };
        let sides = [Side::Stack(ideal), Side::Stack(actual)];
        let search = Search::new(sides, &undecided, sat::Budget::default());
        let mut search = search.expect("stacks need no compiling");
        let obstacle = search.run(true).err();
        let obstacle = obstacle.unwrap_or(Obstacle::Solver(sat::Unknown::Refused));
        Ok(ask(&question, &search.evidence).unwrap_or(Tested::Unknown(obstacle)))
    }
}

/// The answer, or else the calls that stand in its way.
fn ask(question: &Request, evidence: &[Evidence; 2]) -> Result<Tested, Vec<Region>> {
    let mut request = Request::default();
    request.long(DEFAULT_BUDGET).append(question);
    evidence.iter().for_each(|it| it.write(&mut request));
    let mut reply = request.send("claim");
    let holds = reply.flag();
    let breaches = reply.list(|reply| Change::read(reply, false));
    match (holds, breaches.is_empty()) {
        (true, _) => Ok(Tested::Holds),
        (false, false) => Ok(Tested::Broken(breaches)),
        (false, true) => Err(reply.list(Region::read)),
    }
}
