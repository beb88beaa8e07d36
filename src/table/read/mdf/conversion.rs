//! From a channel's raw values to physical ones. Where a rule fails, the library gives the raw value, so that is
//! checked for here.

use mdf4_rs::DecodedValue;
use mdf4_rs::blocks::{ConversionBlock, ConversionType};

use super::blocks::File;
use crate::table::read::rates::EMPTY;

pub enum Conversion {
    /// Also for values that only have names, such as gears.
    None,
    Numeric(Box<ConversionBlock>),
    /// A formula, and the same plus 1. Both give the raw value only if they fail.
    Formula(Box<[ConversionBlock; 2]>),
    /// Ranges of raw values with a rule each, and then the rule for all others. A range that only has a name, such as
    /// "not available", has no rule.
    Ranges(Vec<[f64; 2]>, Vec<Option<Conversion>>),
    Unknown,
}

impl Conversion {
    /// With the unit that it gives.
    pub fn read(file: &File, address: u64) -> Result<(Self, Option<String>), String> {
        Self::nested(file, address, true)
    }

    fn nested(file: &File, address: u64, is_outermost: bool) -> Result<(Self, Option<String>), String> {
        use ConversionType::*;
        if address == 0 {
            return Ok((Self::None, None));
        }
        let block: ConversionBlock = file.parse(address)?;
        let mut unit = file.text(block.unit_addr.unwrap_or_default())?;
        let conversion = match (block.conversion_type, block.values.len()) {
            (Identity, _) | (BitfieldText, _) => Self::None,
            (Linear, 2) | (Rational, 6) => Self::Numeric(block.into()),
            (TableLookupInterp | TableLookupNoInterp, count @ 4..) if count % 2 == 0 => Self::Numeric(block.into()),
            (RangeLookup, count @ 4..) if count % 3 == 1 => Self::Numeric(block.into()),
            (Algebraic, _) => {
                let text = file.text(block.refs.first().copied().unwrap_or_default())?;
                Self::formula(&block, &text.unwrap_or_default())
            }
            (kind @ (ValueToText | RangeToText), _) if is_outermost => {
                let bounds = block.values.chunks_exact(if kind == ValueToText { 1 } else { 2 });
                let ranges: Vec<[f64; 2]> = bounds.map(|range| [range[0], range[range.len() - 1]]).collect();
                let mut rules = Vec::new();
                for &link in &block.refs {
                    let is_rule = link != 0 && file.kind(link)? == b"##CC";
                    let (rule, its_unit) = is_rule.then(|| Self::nested(file, link, false)).transpose()?.unzip();
                    unit = unit.or(its_unit.flatten());
                    rules.push(rule);
                }
                match rules.iter().flatten() {
                    given if given.clone().all(|rule| matches!(rule, Self::None)) => Self::None,
                    given if given.clone().any(|rule| matches!(rule, Self::Unknown)) => Self::Unknown,
                    _ if rules.len() != ranges.len() + 1 => Self::Unknown,
                    _ => Self::Ranges(ranges, rules),
                }
            }
            _ => Self::Unknown,
        };
        Ok((conversion, unit))
    }

    fn formula(block: &ConversionBlock, text: &str) -> Self {
        let text = text.replace("X1", "X");
        let with = |formula| ConversionBlock { formula: Some(formula), ..block.clone() };
        let formula = Self::Formula([with(format!("({text})")), with(format!("({text})+1"))].into());
        // The library takes -X^2 for (-X)^2, and recurses as deep as the brackets go.
        let is_plain = text.len() < 500 && !(text.contains('-') && (text.contains('^') || text.contains("**")));
        if is_plain && !formula.apply(DecodedValue::Float(0.37)).is_nan() { formula } else { Self::Unknown }
    }

    pub fn apply(&self, raw: DecodedValue) -> f64 {
        let by =
            |block: &ConversionBlock| block.apply_decoded(raw.clone(), &[]).map_or(f64::NAN, |value| number(&value));
        let x = number(&raw);
        match self {
            Self::None => x,
            Self::Numeric(block) => match (block.conversion_type, &block.values[..]) {
                (ConversionType::Rational, [a, b, c, d, e, f]) => (a * x * x + b * x + c) / (d * x * x + e * x + f),
                _ => by(block),
            },
            Self::Formula(both) => {
                Some(by(&both[0])).filter(|&value| value != x || by(&both[1]) != x).unwrap_or(f64::NAN)
            }
            Self::Ranges(ranges, rules) => {
                let is_float = matches!(raw, DecodedValue::Float(_));
                let holds = |&[low, high]: &[f64; 2]| x == low || low < x && (x < high || x == high && !is_float);
                let rule = &rules[ranges.iter().position(holds).unwrap_or(ranges.len())];
                rule.as_ref().map_or(EMPTY, |rule| rule.apply(raw))
            }
            Self::Unknown => f64::NAN,
        }
    }
}

fn number(value: &DecodedValue) -> f64 {
    match *value {
        DecodedValue::Float(number) => number,
        DecodedValue::SignedInteger(number) => number as f64,
        DecodedValue::UnsignedInteger(number) => number as f64,
        _ => f64::NAN,
    }
}
