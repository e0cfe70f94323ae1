//! Turns one parsed rule into the core's rules for one ABI.

use std::ops::RangeInclusive;

use surety_core::elaborate::Route;
use surety_core::{Abi, Action, Argument, Condition, Rule, Width};

use super::condition::Lowering;
use super::syntax::{self, Calls};
use crate::builder::Builder;
use crate::slips::{self, Slip};
use crate::suggest::{self, quoted};
use crate::tables::{self, Call};
use crate::text::Span;
use crate::{Diagnostic, multiplex};

/// What each argument name of a rule stands for in some call, and the ABI whose types those are.
type Layout = (Abi, Vec<Argument>);

/// `argN` or `argN.lo`.
fn register(name: &str) -> Option<Argument> {
    let (index, width) = match name.strip_prefix("arg")?.as_bytes() {
        [digit @ b'0'..=b'5'] => (digit - b'0', Width::Bits64),
        [digit @ b'0'..=b'5', b'.', b'l', b'o'] => (digit - b'0', Width::Bits32),
        _ => return None,
    };
    Some(Argument {
        index,
        width,
        signed: false,
        mask: u64::MAX,
    })
}

fn parameter(call: &Call, name: &str) -> Option<Argument> {
    let (parameter, index) = call
        .parameters
        .iter()
        .zip(0..)
        .find(|(parameter, _)| parameter.name == name)?;
    Some(Argument {
        index,
        width: parameter.width,
        signed: parameter.signed,
        mask: u64::MAX,
    })
}

fn no_such_parameter(rule: &syntax::Rule, span: Span, abi: Abi, call: Option<&Call>) -> Diagnostic {
    let name = rule.text.slice(span);
    let Some(call) = call else {
        return rule.text.error(
            span,
            format!(
                "a call given by number has only `arg0` to `arg5`, not {}",
                quoted(name)
            ),
        );
    };
    let names: Vec<_> = call
        .parameters
        .iter()
        .map(|parameter| parameter.name)
        .collect();
    let near = suggest::nearest(name, names.iter().copied())
        .or_else(|| names.iter().copied().find(|known| known.contains(name)))
        .or_else(|| {
            suggest::nearest(name, tables::constant_names())
                .filter(|near| near.eq_ignore_ascii_case(name))
        });
    let suggestion = near
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default();
    let cause = format!(
        "`{}` has no parameter {} on {abi}{suggestion}",
        call.name,
        quoted(name)
    );
    let help = format!(
        "on {abi} it is {}({}); `arg0` to `arg5` and `arg0.lo` to `arg5.lo` name registers",
        call.name,
        names.join(", ")
    );
    rule.text.error(span, cause).with_help(help)
}

fn layout(rule: &syntax::Rule, abi: Abi, call: Option<&Call>) -> Result<Layout, Diagnostic> {
    let arguments = rule.parameters.iter().map(|&span| {
        let name = rule.text.slice(span);
        (register(name).or_else(|| parameter(call?, name)))
            .ok_or_else(|| no_such_parameter(rule, span, abi, call))
    });
    Ok((abi, arguments.collect::<Result<_, _>>()?))
}

/// For a call whose parameters the ABI's table lacks: the layout on an ABI that has them in registers.
fn borrowed_layout(rule: &syntax::Rule, name: &str) -> Result<Layout, Diagnostic> {
    let mut lenders = [Abi::X86_64, Abi::Arm].into_iter();
    let found = lenders.find_map(|abi| Some((abi, tables::call_by_name(abi, name)?)));
    let (abi, call) = found.expect("one of these has every call that another hides");
    layout(rule, abi, Some(call))
}

/// What a rule says of some calls on one ABI.
struct Part {
    layout: Layout,
    numbers: Vec<RangeInclusive<u32>>,
    routes: Vec<Route>,
}

fn part(rule: &syntax::Rule, abi: Abi, calls: Calls) -> Result<Option<Part>, Diagnostic> {
    let name = match calls {
        Calls::Named(name) => name,
        Calls::Numbered(low, high) => {
            let base = if abi == Abi::X32 { tables::X32_BIT } else { 0 };
            let numbers = vec![low | base..=high | base];
            return Ok(Some(Part {
                layout: layout(rule, abi, None)?,
                numbers,
                routes: Vec::new(),
            }));
        }
    };
    let call = tables::call_by_name(abi, name);
    let mut routes = multiplex::routes_to(abi, |it| it == name);
    let is_named = |&span: &Span| register(rule.text.slice(span)).is_none();
    let layout = match call {
        None if routes.is_empty() => return Ok(None),
        None => borrowed_layout(rule, name)?,
        Some(call)
            if multiplex::takes_arguments_in_memory(call)
                && rule.parameters.iter().any(is_named) =>
        {
            routes.push(multiplex::route_in_memory(call));
            borrowed_layout(rule, name)?
        }
        Some(_) => layout(rule, abi, call)?,
    };
    let numbers = Vec::from_iter(call.map(|call| call.number..=call.number));
    Ok(Some(Part {
        layout,
        numbers,
        routes,
    }))
}

/// The calls whose manuals call the second argument `arg2`.
const COUNTED_FROM_ONE: [&str; 2] = ["prctl", "keyctl"];

/// What is amiss with a rule of a policy that declares `abis`, whichever ABI it is read for.
pub(super) fn slip(rule: &syntax::Rule, action: Action, abis: &[Abi]) -> Option<Slip> {
    let names = rule.calls.iter().map(|calls| match *calls {
        Calls::Named(name) => Some(name),
        Calls::Numbered(..) => None,
    });
    let found = |kind, call| Slip {
        kind,
        abi: abis[0],
        call,
        origin: rule.origin.clone(),
    };
    let registers = (rule.parameters.iter()).filter_map(|&span| register(rule.text.slice(span)));
    // Nobody who counts from 1 writes `arg0` or `arg1`.
    if let Some(index @ 2..) = registers.map(|it| it.index).min()
        && let Some(call) = (names.clone().flatten()).find(|it| COUNTED_FROM_ONE.contains(it))
    {
        return Some(found(slips::Kind::Miscounted(index), call));
    }
    let exists = |name: Option<&str>| {
        name.is_none_or(|name| abis.iter().any(|&abi| multiplex::can_call(abi, name)))
    };
    let is_empty =
        rule.abis.is_empty() && slips::is_denial(abis[0], action) && !names.clone().any(exists);
    let first = names.flatten().next().filter(|_| is_empty)?;
    Some(found(slips::Kind::Empty, first))
}

pub(super) fn add_rule(
    rule: &syntax::Rule,
    (abi, action): (Abi, Action),
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    if !rule.abis.is_empty() && !rule.abis.contains(&abi) {
        return Ok(());
    }
    let mut groups: Vec<Part> = Vec::new();
    for &calls in &rule.calls {
        if let Calls::Named(name) = calls {
            builder.mention(abi, name, action, &rule.origin);
        }
        let Some(part) = part(rule, abi, calls)? else {
            continue;
        };
        let is_alike = |it: &&mut Part| rule.test.is_none() || it.layout == part.layout;
        match groups.iter_mut().find(is_alike) {
            Some(group) => {
                group.numbers.extend(part.numbers);
                group.routes.extend(part.routes);
            }
            None => groups.push(part),
        }
    }
    for Part {
        layout: (lender, arguments),
        numbers,
        routes,
    } in groups
    {
        let names = rule.parameters.iter().map(|&name| rule.text.slice(name));
        let mut lowering = Lowering {
            abi,
            register_bits: lender.register_bits(),
            text: &rule.text,
            arguments: names.zip(arguments).collect(),
            builder,
        };
        let resolved = Rule {
            calls: numbers,
            condition: (rule.test.as_ref())
                .map_or(Ok(Condition::ALWAYS), |it| lowering.condition(it))?,
            action,
        };
        (builder.push_routed(resolved, routes, &rule.origin))
            .map_err(|cause| rule.text.error(rule.span, cause))?;
    }
    Ok(())
}
