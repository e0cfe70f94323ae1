//! Findings as SARIF 2.1.0, which code hosts and editors show beside the lines concerned.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Check, Finding, Report};
use crate::Origin;

const ESCAPED_IN_PATHS: &AsciiSet =
    &(NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-')).remove(b'_');

impl Report {
    /// The findings as a SARIF log with one run.
    pub fn to_sarif(&self) -> Value {
        let rule = |check: &Check| json!({ "id": check.name(), "shortDescription": { "text": check.summary() } });
        json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": {
                    "name": "surety",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": Vec::from_iter(Check::ALL.iter().map(rule)),
                } },
                "columnKind": "unicodeCodePoints",
                "results": Vec::from_iter(self.findings.iter().map(result)),
                "properties": { "leftOut": self.left_out },
            }],
        })
    }
}

fn result(finding: &Finding) -> Value {
    json!({
        "ruleId": finding.check.name(),
        "ruleIndex": finding.check as usize,
        "level": "warning",
        "message": { "text": format!("{}. To fix it: {}.", finding.message, finding.fix) },
        "locations": [location(&finding.origin)],
        "relatedLocations": Vec::from_iter(finding.related.iter().map(location)),
    })
}

fn location(Origin { location, .. }: &Origin) -> Value {
    let path = utf8_percent_encode(&location.file, ESCAPED_IN_PATHS);
    let scheme = if location.file.starts_with('/') {
        "file://"
    } else {
        ""
    };
    json!({ "physicalLocation": {
        "artifactLocation": { "uri": format!("{scheme}{path}") },
        "region": { "startLine": location.line, "startColumn": location.column },
    } })
}
