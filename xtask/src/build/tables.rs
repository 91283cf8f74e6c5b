//! Writes the C file that tells the driver a suite's tests, and holds its input files.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sources::SuiteSources;
use crate::support::escape::{c_string, word};

/// Writes it into `work`, and returns its path.
pub(super) fn write(sources: &SuiteSources, work: &Path) -> Result<PathBuf> {
    let (mut definitions, mut tests, mut inputs) = (String::new(), String::new(), String::new());
    for (number, test) in sources.tests.iter().enumerate() {
        definitions += &format!("WG_DECLARE_TEST({number})\n");
        tests += &format!("    {{\"{}\", wg_entry{number}, wg_ready{number}}},\n", word(&test.name));
    }
    for (number, name) in sources.inputs.iter().enumerate() {
        // A copy has a name that C can spell. A zero byte follows it, so that a text is a string.
        std::fs::copy(sources.root.join(name), work.join(format!("input{number}")))?;
        definitions += &format!(
            "static _Alignas(16) const unsigned char input{number}[] = {{\n#embed \"input{number}\" suffix(,)\n0}};\n"
        );
        inputs += &format!("    {{{}, input{number}, sizeof input{number} - 1}},\n", c_string(name.as_bytes()));
    }
    let path = work.join("tables.c");
    let text = format!(
        "#include \"driver.h\"\n{definitions}const struct wg_test wg_tests[] = {{\n{tests}    {{NULL, NULL, NULL}}}};\n\
         const struct wg_file wg_files[] = {{\n{inputs}    {{NULL, NULL, 0}}}};\n"
    );
    std::fs::write(&path, text)?;
    Ok(path)
}
