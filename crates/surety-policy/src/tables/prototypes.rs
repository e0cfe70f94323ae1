//! Which bits of each register the kernel reads, with the table in `commands.txt`.

use surety_core::Abi;
use surety_core::elaborate::{Parameter, Prototype};

use super::constants::evaluate;
use super::{Call, rows};

fn lines() -> impl Iterator<Item = &'static str> {
    rows(include_str!("commands.txt"))
}

/// How the kernel reads a call of `abi`.
pub fn prototype(abi: Abi, call: &Call) -> Prototype {
    let parameters = call.parameters.iter().map(|parameter| Parameter {
        width: parameter.width,
        signed: parameter.signed,
        int_for: Vec::new(),
    });
    let mut prototype = Prototype {
        number: call.number,
        parameters: parameters.collect(),
        command: 0,
        command_mask: u32::MAX,
    };
    let value = |name| evaluate(abi, name) as u32;
    let position = |name| {
        call.position(name)
            .expect("the call has the table's parameters")
    };
    for line in lines().filter(|line| line.contains(call.name)) {
        let [calls, command, parameter, ref values @ ..] = Vec::from_iter(line.split(' '))[..]
        else {
            unreachable!("a line has three fields and its values");
        };
        if calls.split(',').any(|name| name == call.name) && !call.parameters.is_empty() {
            let (command, mask) = command.split_once('&').unwrap_or((command, "-1"));
            (prototype.command, prototype.command_mask) = (position(command) as u8, value(mask));
            let int_for = &mut prototype.parameters[position(parameter)].int_for;
            int_for.extend(values.iter().copied().map(value));
        }
    }
    prototype
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::call_by_name;

    #[test]
    fn every_line_takes_effect_on_every_abi_that_has_its_call() {
        for name in lines().flat_map(|line| line.split(' ').next().unwrap().split(',')) {
            let calls = Abi::ALL.map(|abi| Some(prototype(abi, call_by_name(abi, name)?)));
            let depends = |it: &Prototype| it.parameters.iter().any(|it| !it.int_for.is_empty());
            assert!(
                calls.iter().any(Option::is_some) && calls.iter().flatten().all(depends),
                "{name}"
            );
        }
    }
}
