//! Validates a module and finds the features that it needs, in one pass over its code.

use anyhow::Result;
use wasmparser::{
    FuncToValidate, FuncValidatorAllocations, FunctionBody, Parser, ValidPayload, Validator, ValidatorResources,
    WasmFeatures as Features,
};

use crate::catalog::runtime::FEATURES;
use crate::support::parallel;

/// In the order of [`FEATURES`].
const SWITCHES: [Features; FEATURES.len()] = [
    Features::SIGN_EXTENSION,
    Features::SATURATING_FLOAT_TO_INT,
    Features::MULTI_VALUE,
    Features::BULK_MEMORY,
    Features::REFERENCE_TYPES,
    Features::EXTENDED_CONST,
    Features::SIMD,
    Features::RELAXED_SIMD,
    Features::WIDE_ARITHMETIC,
    Features::TAIL_CALL,
    Features::THREADS,
    Features::EXCEPTIONS.union(Features::LEGACY_EXCEPTIONS),
    Features::GC,
    Features::LEGACY_EXCEPTIONS,
    Features::FUNCTION_REFERENCES,
    Features::MEMORY64,
    Features::MULTI_MEMORY,
    Features::COMPONENT_MODEL,
];

type Function<'a> = (FuncToValidate<ValidatorResources>, FunctionBody<'a>);
/// Whether each of [`SWITCHES`] is needed.
type Needs = [bool; FEATURES.len()];

/// The names of the features without which the module is not valid. It is an error if it is not valid with them all.
pub fn needed(bytes: &[u8]) -> Result<Vec<String>> {
    let functions = declarations(bytes, Features::all())?;
    let mut needs = SWITCHES.map(|switch| declarations(bytes, Features::all() - switch).is_err());
    let shares = functions.chunks(functions.len().div_ceil(parallel::processors()).max(1));
    for found in parallel::map(shares, |share| of_functions(share, needs))? {
        needs.iter_mut().zip(found).for_each(|(need, found)| *need |= found);
    }
    Ok(FEATURES.into_iter().zip(needs).filter(|(_, needed)| *needed).map(|(name, _)| name.to_owned()).collect())
}

/// Validates all but the functions' bodies, and returns those.
fn declarations(bytes: &[u8], features: Features) -> wasmparser::Result<Vec<Function<'_>>> {
    let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(features));
    parser.set_features(features);
    let mut functions = Vec::new();
    for payload in parser.parse_all(bytes) {
        if let ValidPayload::Func(function, body) = validator.payload(&payload?)? {
            functions.push((function, body));
        }
    }
    Ok(functions)
}

/// Most functions are valid with the features found so far. Only the few others are tried without each one.
fn of_functions(functions: &[Function], mut needs: Needs) -> Result<Needs> {
    for function in functions {
        let unneeded: Features = SWITCHES.into_iter().zip(needs).filter(|(_, need)| !need).map(|it| it.0).collect();
        if validate(function, Features::all() - unneeded).is_ok() {
            continue;
        }
        validate(function, Features::all())?;
        for (need, switch) in needs.iter_mut().zip(SWITCHES) {
            *need = *need || validate(function, Features::all() - switch).is_err();
        }
    }
    Ok(needs)
}

fn validate((function, body): &Function, features: Features) -> wasmparser::Result<()> {
    let function = FuncToValidate { resources: function.resources.clone(), features, ..*function };
    function.into_validator(FuncValidatorAllocations::default()).validate(body)
}
