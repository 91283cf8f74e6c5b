//! The tests of a program that was built against `wasm-modules/criterion`.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wasmgauge_harness::run::Test;

use super::selected::SelectedTest;
use crate::measure::cell::Limits;
use crate::measure::protocol::Connection;
use crate::precompile::Launch;

/// One of criterion's benches, as its program tells it.
#[derive(Serialize, Deserialize)]
pub struct DescribedBench {
    pub word: String,
    name: String,
    group: String,
    size: Option<u64>,
    /// Empty for bytes.
    unit: String,
}

/// The benches of a program, in their order.
pub fn describe(launch: &Launch, limits: Limits) -> Result<Vec<DescribedBench>> {
    let printed = Connection::start(launch, limits)?.query("describe", "-", 0)?;
    let text = String::from_utf8_lossy(&printed);
    let fields: Vec<String> =
        text.split('\0').map(|field| field.replace(char::is_control, " ").trim().to_owned()).collect();
    let bench = |[word, name, group, size, unit]: [String; 5]| DescribedBench {
        word,
        name,
        group,
        size: size.parse().ok(),
        unit,
    };
    Ok(fields.as_chunks().0.iter().cloned().map(bench).collect())
}

/// The tests of some `programs`, each of which has a name. A test has criterion's name, after its program's if another has it too.
pub fn tests_of(programs: &[(&str, Vec<DescribedBench>)]) -> Vec<SelectedTest> {
    let mut uses = HashMap::<&str, usize>::new();
    programs.iter().flat_map(|(_, benches)| benches).for_each(|bench| *uses.entry(&bench.name).or_default() += 1);
    let mut tests = Vec::new();
    for (program, (of_program, benches)) in programs.iter().enumerate() {
        for DescribedBench { word, name, group, size, unit } in benches {
            let name = if uses[name.as_str()] > 1 { format!("{of_program}/{name}") } else { name.clone() };
            let unit = Some(unit.clone()).filter(|unit| !unit.is_empty());
            tests.push(SelectedTest {
                test: Test { name, family: group.clone(), size: *size, unit, ..Test::default() },
                word: word.clone(),
                program,
                expected: Some(Vec::new()),
                is_unchecked: true,
                is_criterions: true,
                ..SelectedTest::default()
            });
        }
    }
    tests
}
