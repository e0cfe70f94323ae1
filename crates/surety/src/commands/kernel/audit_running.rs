//! What `surety kernel audit` says of the running kernel, besides its config.

use miette::{Result, bail};
use serde_json::{Value, json};
use surety_lab::audit::{Reading, Running};
use surety_policy::printable;

const HEALTH: &str = "health";

/// The names of the features asked for that are not active, or else of the protections that are off.
pub fn lacking(running: &Running, features: &[String]) -> Result<Vec<String>> {
    let mut wanted = Vec::new();
    for name in features {
        let covers = |it: &&Reading| it.name == *name || it.name.split(':').next() == Some(name);
        if !running.features.iter().any(|it| covers(&it)) {
            let known = Vec::from_iter(running.features.iter().map(|it| it.name.as_str()));
            bail!(
                help = format!("choose from: {}", known.join(", ")),
                "there is no feature `{}`",
                printable(name)
            );
        }
        wanted.extend(running.features.iter().filter(covers));
    }
    if features.is_empty() {
        wanted.extend(&running.protections);
    }
    let off = wanted.into_iter().filter(|it| !it.is_on);
    let health = (!running.faults.is_empty()).then(|| HEALTH.into());
    Ok(off.map(|it| it.name.clone()).chain(health).collect())
}

pub fn add_json(running: &Running, report: &mut Value) {
    let list = |readings: &[Reading]| {
        Value::from_iter(readings.iter().map(|it| {
            let state = if it.is_on { "on" } else { "off" };
            json!({ "name": it.name, "state": state, "detail": it.detail })
        }))
    };
    report["features"] = list(&running.features);
    report["protections"] = list(&running.protections);
    report["faults"] = json!(running.faults);
}

pub fn describe(running: &Running, features: &[String], lacking: &[String]) -> String {
    let section = |title: &str, readings: &[Reading], [on, off]: [&str; 2]| {
        let lines = readings.iter().map(|it| {
            let state = if it.is_on { on } else { off };
            format!("  {state:11}  {}: {}\n", it.name, printable(&it.detail))
        });
        format!("\n{title}\n{}", String::from_iter(lines))
    };
    let mut text = section(
        "Linux's protections, now",
        &running.protections,
        ["on", "off"],
    );
    text += &section(
        "Surety's features",
        &running.features,
        ["active", "inactive"],
    );
    text += &match running.faults.is_empty() {
        true => "\nThe kernel has reported no fault.\n".into(),
        false => format!(
            "\nThe kernel has reported {}: see dmesg.\n",
            running.faults.join(" and ")
        ),
    };
    match (features, lacking) {
        ([], _) => text,
        (_, []) => format!("{text}Passed: {}.\n", features.join(", ")),
        _ => format!("{text}Failed: {}.\n", lacking.join(", ")),
    }
}
