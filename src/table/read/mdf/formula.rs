//! The formula of an algebraic conversion, such as `pow(X - 1, 2)` or `(X >> 4) & 15`. The library takes `-X^2` for
//! `(-X)^2`, has no functions, and gives the raw value for what it cannot read.

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// The longest text, which also limits how deep the parser recurses.
const MAX_LENGTH: usize = 500;

const FUNCTIONS: [(&str, Unary); 15] = [
    ("abs", f64::abs),
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::ln),
    ("log10", f64::log10),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
];

/// With how tightly each binds, as in C. A sign binds between the products and the powers.
const OPERATORS: [(&str, u8, Binary); 10] = [
    ("**", POWER, f64::powf),
    ("^", POWER, f64::powf),
    ("*", 5, |a, b| a * b),
    ("/", 5, |a, b| a / b),
    ("+", 4, |a, b| a + b),
    ("-", 4, |a, b| a - b),
    ("<<", 3, |a, b| bits(a, b, |a, b| a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?))),
    (">>", 3, |a, b| bits(a, b, |a, b| a.checked_shr(b.try_into().ok()?))),
    ("&", 2, |a, b| bits(a, b, |a, b| Some(a & b))),
    ("|", 1, |a, b| bits(a, b, |a, b| Some(a | b))),
];
const POWER: u8 = 6;

/// NaN unless both are whole numbers that have not been rounded.
fn bits(a: f64, b: f64, operation: fn(i64, i64) -> Option<i64>) -> f64 {
    let whole = |x: f64| (x.fract() == 0.0 && x.abs() < crate::table::read::EXACT_INTEGERS).then_some(x as i64);
    whole(a).zip(whole(b)).and_then(|(a, b)| operation(a, b)).map_or(f64::NAN, |result| result as f64)
}

pub enum Formula {
    Raw,
    Number(f64),
    Unary(Unary, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
}

impl Formula {
    pub fn parse(text: &str) -> Option<Self> {
        let text = Some(text).filter(|text| text.len() <= MAX_LENGTH)?.to_ascii_lowercase();
        let mut parser = Parser(&text);
        parser.expression(0).filter(|_| parser.0.trim().is_empty())
    }

    pub fn at(&self, raw: f64) -> f64 {
        match self {
            Self::Raw => raw,
            Self::Number(number) => *number,
            Self::Unary(function, argument) => function(argument.at(raw)),
            Self::Binary(function, arguments) => function(arguments[0].at(raw), arguments[1].at(raw)),
        }
    }
}

/// The text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn take(&mut self, sign: &str) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(sign)?;
        Some(())
    }

    /// Up to the first operator that binds less tightly than `least`.
    fn expression(&mut self, least: u8) -> Option<Formula> {
        let mut left = self.operand()?;
        while let Some(&(sign, binding, function)) =
            OPERATORS.iter().find(|(sign, ..)| self.0.trim_start().starts_with(sign)).filter(|it| it.1 >= least)
        {
            self.take(sign)?;
            left = Formula::Binary(function, [left, self.expression(POWER.min(binding + 1))?].into());
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Formula> {
        if self.take("-").is_some() {
            return Some(Formula::Unary(|x| -x, self.expression(POWER)?.into()));
        }
        if self.take("+").is_some() {
            return self.expression(POWER);
        }
        let text = self.0.trim_start();
        let is_decimal = text.starts_with(|c: char| c.is_ascii_digit() || c == '.') && !text.starts_with("0x");
        let belongs = |&(at, c): &(usize, char)| {
            c.is_ascii_alphanumeric() || c == '.' || is_decimal && "+-".contains(c) && text[..at].ends_with('e')
        };
        let word;
        (word, self.0) = text.split_at(text.char_indices().take_while(belongs).count());
        match word {
            "x" | "x1" => return Some(Formula::Raw),
            _ if is_decimal => return word.parse().ok().map(Formula::Number),
            _ if let Some(digits) = word.strip_prefix("0x") => {
                return u32::from_str_radix(digits, 16).ok().map(|number| Formula::Number(number.into()));
            }
            _ => self.take("(")?,
        }
        let first = self.expression(0)?;
        let formula = match word {
            "" => first,
            "pow" => Formula::Binary(f64::powf, [first, self.take(",").and_then(|()| self.expression(0))?].into()),
            _ => Formula::Unary(FUNCTIONS.iter().find(|(name, _)| *name == word)?.1, first.into()),
        };
        self.take(")").map(|()| formula)
    }
}

#[cfg(test)]
mod tests {
    use super::Formula;

    #[test]
    fn a_formula_means_what_it_does_on_paper() {
        for (text, value) in [
            ("(X-1)^2", 64.0),
            ("-X^2 + 1", -80.0),
            ("2 ** -1 * X1", 4.5),
            ("2^3^2", 512.0),
            ("X - 2 - 3", 4.0),
            ("X / 3 / 2 * -2", -3.0),
            ("1e-1*10+sqrt(x)", 4.0),
            ("pow(X - 7, 3) + abs(-X)", 17.0),
            ("X >> 1 & 0x6 | 1", 5.0),
            ("X << 1 + 1", 36.0),
        ] {
            assert_eq!(Formula::parse(text).unwrap().at(9.0), value, "{text}");
        }
    }

    #[test]
    fn what_is_not_understood_gives_no_number() {
        for text in
            ["", "X +", "(X", "X)", "2X", "X2", "gamma(X)", "pow(X)", "X && 1", "X > 1", "X°", &"(".repeat(9000)]
        {
            assert!(Formula::parse(text).is_none(), "{text}");
        }
        assert!(Formula::parse("X & 1").unwrap().at(0.5).is_nan());
    }
}
