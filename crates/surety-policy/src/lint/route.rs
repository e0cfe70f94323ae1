//! Holds the rules on one call against those on another that does its work.

use surety_core::{Abi, Action, Argument, Condition, Operand};

use super::Witness;
use super::conditions::narrowed;
use super::linter::Linter;
use super::solver::{Answer, Predicate};
use crate::Origin;
use crate::normal::{Chain, Link};
use crate::tables::{self, Equality, Pattern, Sibling};

/// A known call on one ABI, with the rules that name it.
#[derive(Clone, Copy)]
pub(super) struct Route<'l> {
    pub abi: Abi,
    pub call: &'static tables::Call,
    pub links: &'l [Link],
}

/// A denied call and one that does its work, each with the statement that decides it.
pub(super) type Detour<'a> = [(Witness, &'a Origin); 2];

/// The condition on other registers. `places` must have those that it tests.
fn moved(condition: &Condition, places: &[Option<usize>]) -> Condition {
    let each = |members: &[Condition]| members.iter().map(|it| moved(it, places)).collect();
    let side = |operand| match operand {
        Operand::Argument(it) => Operand::Argument(Argument {
            index: places[usize::from(it.index)].expect("it has a place") as u8,
            ..it
        }),
        constant => constant,
    };
    match *condition {
        Condition::All(ref members) => Condition::All(each(members)),
        Condition::Any(ref members) => Condition::Any(each(members)),
        Condition::Not(ref inner) => Condition::Not(Box::new(moved(inner, places))),
        Condition::Compare {
            relation,
            signed,
            left,
            right,
        } => Condition::Compare {
            relation,
            signed,
            left: side(left),
            right: side(right),
        },
    }
}

impl Route<'_> {
    /// Its chain, which may have no links.
    pub fn chain(self) -> Chain {
        let number = self.call.number;
        Chain {
            abi: self.abi,
            numbers: number..=number,
            call: Some(self.call),
            links: self.links.to_vec(),
        }
    }

    /// For each of its registers, the one in which the other call takes that parameter.
    fn places(self, other: Route) -> [Option<usize>; 6] {
        let plain = |name: &'static str| {
            name.strip_prefix("clone_")
                .or(name.strip_prefix("unshare_"))
                .unwrap_or(name)
        };
        std::array::from_fn(|index| {
            let name = plain(self.call.parameters.get(index)?.name);
            other
                .call
                .parameters
                .iter()
                .position(|it| plain(it.name) == name)
        })
    }

    /// Its arguments as the other call would take them.
    pub fn carry(self, arguments: [u64; 6], other: Route) -> [u64; 6] {
        let mut carried = [0; 6];
        for (index, place) in self.places(other).into_iter().enumerate() {
            if let Some(place) = place {
                carried[place] = arguments[index] & other.call.parameters[place].mask();
            }
        }
        carried
    }
}

impl<'a> Linter<'a> {
    pub fn route(&self, abi: Abi, call: &'static tables::Call) -> Route<'_> {
        Route {
            abi,
            call,
            links: self.links(abi, call.number),
        }
    }

    pub fn named(&self, abi: Abi, name: &str) -> Option<Route<'_>> {
        Some(self.route(abi, tables::call_by_name(abi, name)?))
    }

    /// The calls of some patterns, whatever their arguments.
    pub fn routes(&self, abi: Abi, patterns: &[Pattern]) -> impl Iterator<Item = Route<'_>> {
        let calls = patterns.iter().flat_map(move |it| it.on(abi));
        calls.map(move |(call, _)| self.route(abi, call))
    }

    /// What the specification says of a call, and the statement behind it.
    pub fn verdict(&self, route: Route, arguments: [u64; 6]) -> (Witness, &'a Origin) {
        self.decide(route.abi, route.call.number, arguments, route.links)
    }

    /// The arguments with which the call runs, as the kernel reads them. Upper halves have a check
    /// of their own.
    pub fn running(&self, route: Route) -> Predicate {
        let written = self.gives(route.abi, route.links, Action::runs);
        written.map(|condition| narrowed(route.abi, route.call, condition))
    }

    pub fn denied_example(&self, route: Route) -> Answer<Option<[u64; 6]>> {
        self.solver
            .find(route.abi, Predicate::EVERYTHING, self.running(route))
    }

    /// Arguments that pass the tests, and with which the call runs.
    pub fn running_example(&self, route: Route, tests: &[Equality]) -> Answer<Option<[u64; 6]>> {
        let wanted = Condition::All(tests.iter().map(Equality::condition).collect());
        (self.solver).example(route.abi, self.running(route).given(&wanted))
    }

    /// The two calls, if the specification denies the first and runs the second.
    pub fn confirm(&self, calls: [(Route, [u64; 6]); 2]) -> Option<Detour<'a>> {
        let pair = calls.map(|(route, arguments)| self.verdict(route, arguments));
        (!pair[0].0.action.runs() && pair[1].0.action.runs()).then_some(pair)
    }

    /// Looks for arguments with which `other` runs and `denied` does not. With `by_rule`, the
    /// default's denials count only if nothing restricts `other`: two allow-lists seldom agree.
    pub fn detour(
        &self,
        denied: Route,
        example: [u64; 6],
        other: Route,
        by_rule: bool,
    ) -> Answer<Option<Detour<'a>>> {
        if self.denied_example(other)?.is_none() {
            return Ok(self.confirm([(denied, example), (other, denied.carry(example, other))]));
        }
        let (mut running, places) = (self.running(denied), denied.places(other));
        let tested = running.registers();
        // A sibling with conditions that the denial cannot be held against has been thought of.
        let is_shared = |index: &usize| places.contains(&Some(*index));
        let is_considered =
            || tested.is_empty() || !self.running(other).registers().iter().all(is_shared);
        if tested.iter().any(|&index| places[index].is_none()) || by_rule && is_considered() {
            return Ok(None);
        }
        running.otherwise |= by_rule;
        let abi = if denied.abi.register_bits() == 32 {
            denied.abi
        } else {
            other.abi
        };
        let running = running.map(|it| narrowed(abi, other.call, &moved(it, &places)));
        let found = self.solver.find(abi, self.running(other), running)?;
        Ok(found.and_then(|arguments| {
            self.confirm([(denied, other.carry(arguments, denied)), (other, arguments)])
        }))
    }

    /// Looks for a way to do through a sibling what `denied` does not do with `example`.
    pub fn detour_through(
        &self,
        (denied, example): (Route, [u64; 6]),
        sibling: &Sibling,
        other: Route,
    ) -> Answer<Option<Detour<'a>>> {
        let Some(uses) = sibling.of.tests_of(denied.abi, denied.call) else {
            return Ok(None);
        };
        if uses.is_empty() && sibling.tests.is_empty() {
            return self.detour(denied, example, other, true);
        }
        let is_free = self.denied_example(other)?.is_none();
        let example = match self.running_example(denied, &uses)? {
            None => Equality::example(&uses),
            Some(_) if uses.is_empty() && is_free => example,
            Some(_) => return Ok(None),
        };
        let places = denied.places(other);
        let carried = |it: &Equality| places[it.index].map(|index| Equality { index, ..*it });
        let wanted = match Option::<Vec<_>>::from_iter(uses.iter().map(carried)) {
            _ if !sibling.tests.is_empty() => sibling.tests.clone(),
            Some(carried) => carried,
            None if is_free => Vec::new(),
            None => return Ok(None),
        };
        let arguments = self.running_example(other, &wanted)?;
        Ok(arguments.and_then(|arguments| self.confirm([(denied, example), (other, arguments)])))
    }
}
