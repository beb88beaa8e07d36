//! Recursive descent from an expression's text to its programs.

use std::mem;

use indexmap::{IndexMap, IndexSet};

use super::error::ExpressionError;
use super::program::{Binary, Instruction, Program, Unary};
use super::tokens::{self, Located, Token};
use super::{Expression, Formula, Part, Reducer, Reduction};
use crate::words;
use crate::workflow::Measure;

/// How deep brackets, functions, signs, powers and KPIs of KPIs may nest.
pub const MAX_DEPTH: usize = 100;

const REDUCERS: [(&str, Reducer); 16] = [
    ("final", Reducer::Final),
    ("initial", Reducer::Initial),
    ("min", Reducer::Min),
    ("max", Reducer::Max),
    ("mean", Reducer::Mean),
    ("rms", Reducer::Rms),
    ("std", Reducer::Std),
    ("integral", Reducer::Integral),
    ("argmin", Reducer::ArgMin),
    ("argmax", Reducer::ArgMax),
    ("when", Reducer::When),
    ("last", Reducer::Last),
    ("duration", Reducer::Duration),
    ("count", Reducer::Count),
    ("at", Reducer::At),
    ("percentile", Reducer::Percentile),
];
const FUNCTIONS: [(&str, Unary); 6] = [
    ("abs", Unary::Abs),
    ("sqrt", Unary::Sqrt),
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("log10", Unary::Log10),
    ("sign", Unary::Sign),
];

type Parsed<T = ()> = Result<T, ExpressionError>;

/// A KPI's `value`, its `where` and its `unit`.
#[derive(Clone, Copy, Default)]
pub struct Written<'a> {
    pub value: &'a str,
    pub filter: Option<&'a str>,
    pub unit: Option<&'a str>,
    /// A simulator's columns need no dot. A name is then a column wherever rows are read, and a KPI elsewhere.
    pub has_bare_columns: bool,
}

impl Written<'_> {
    fn measure(&self) -> Measure {
        Measure::of_text(self.unit.map(str::to_owned))
    }
}

struct Parser<'a> {
    text: &'a str,
    ahead: Located<'a>,
    depth: usize,
    instructions: Vec<Instruction>,
    /// The first thing in `instructions` that has a value in every row, with where it starts.
    varying: Option<(String, usize)>,
    /// The `where` of the KPI that is being read.
    filter: Option<Program>,
    /// Under [`Written::has_bare_columns`]: whether rows are being read.
    in_rows: Option<bool>,
    variables: IndexSet<String>,
    parts: Vec<Part>,
    kpis: &'a IndexMap<&'a str, Written<'a>>,
    /// The KPIs that have been named, each with its part once it has been read.
    named: IndexMap<&'a str, Option<usize>>,
    /// Of the KPIs that have been named with a scenario.
    definitions: IndexSet<String>,
}

impl Expression {
    pub fn parse(text: &str) -> Parsed<Self> {
        Self::among(Written { value: text, ..Written::default() }, &IndexMap::new())
    }

    /// A KPI that may name any of `kpis`.
    pub fn among<'a>(written: Written<'a>, kpis: &'a IndexMap<&'a str, Written<'a>>) -> Parsed<Self> {
        Parser::new(kpis)?.expression(written)
    }
}

impl Formula {
    pub fn parse(text: &str) -> Parsed<Self> {
        let kpis = IndexMap::new();
        let mut parser = Parser::new(&kpis)?;
        let (program, _) = parser.whole(text)?;
        if !parser.parts.is_empty() {
            let message = "it sees one instant only, so it can use neither `der` nor a reduction such as `integral(x)`";
            return Err(ExpressionError::at(0, message));
        }
        Ok(Self::new(parser.variables.into_iter().collect(), program))
    }
}

fn function_names<'a>() -> impl Iterator<Item = &'a str> {
    REDUCERS.map(|(name, _)| name).into_iter().chain(FUNCTIONS.map(|(name, _)| name)).chain(["if", "der"])
}

impl<'a> Parser<'a> {
    fn new(kpis: &'a IndexMap<&'a str, Written<'a>>) -> Parsed<Self> {
        let (instructions, varying, filter, variables, parts, named, definitions) = Default::default();
        let (text, ahead, depth) = ("", tokens::next("", 0)?, 0);
        Ok(Self {
            text,
            ahead,
            depth,
            instructions,
            varying,
            filter,
            variables,
            parts,
            kpis,
            named,
            definitions,
            in_rows: None,
        })
    }

    fn expression(mut self, written: Written<'a>) -> Parsed<Expression> {
        let result = self.kpi(written)?;
        if self.variables.is_empty() {
            let message = "it reads no variable, so no update can move it; try `final(module.output)`";
            return Err(ExpressionError::at(0, message));
        }
        let is_across = self.parts.iter().any(|part| matches!(part, Part::Elsewhere(..)));
        if is_across && self.parts.iter().any(|part| matches!(part, Part::Reduction(_) | Part::Rate(_))) {
            let message = "it names scenarios, so every value in it needs one; give each reduction a KPI of its own, \
                           and write `KPI@scenario`";
            return Err(ExpressionError::at(0, message));
        }
        let whole = |Written { value, filter, .. }: Written| {
            filter.map_or(value.to_owned(), |filter| format!("{value} where {filter}"))
        };
        let named = self.named.keys().map(|name| format!("; {name} = {}", whole(self.kpis[name])));
        let text = named.chain(self.definitions).fold(whole(written), |text, definition| text + &definition);
        let (unit, measures) = (written.measure(), vec![Measure::default(); self.variables.len()]);
        Ok(Expression {
            text,
            unit,
            variables: self.variables.into_iter().collect(),
            measures,
            parts: self.parts,
            result,
        })
    }

    /// `kpi@scenario`.
    fn elsewhere(&mut self, kpi: &str, scenario: &str, start: usize) -> Parsed {
        let refuse = |message: String| ExpressionError::at(start, message);
        let Some(&written) = self.kpis.get(kpi) else {
            return Err(refuse(format!("there is no KPI `{kpi}`; {}", words::suggest(kpi, self.kpis.keys().copied()))));
        };
        let nested =
            || refuse(format!("the KPI {kpi} names scenarios itself, so it takes none; leave out `@{scenario}`"));
        if written.value.contains('@') && !written.value.contains('`') {
            return Err(nested());
        }
        let term = Self { depth: self.depth, ..Self::new(self.kpis)? }.expression(written);
        let term = term.map_err(|error| refuse(format!("in {kpi}, {error}")))?;
        if !term.scenarios().is_empty() {
            return Err(nested());
        }
        self.variables.extend(term.variables.iter().cloned());
        self.definitions.insert(format!("; {kpi} = {}", term.text));
        self.add(Part::Elsewhere(scenario.to_owned(), term));
        Ok(())
    }

    fn kpi(&mut self, Written { value, filter, has_bare_columns, .. }: Written<'a>) -> Parsed<Program> {
        let outer = (self.text, self.ahead, self.filter.take());
        self.in_rows = has_bare_columns.then_some(true);
        if let Some(filter) = filter {
            let in_filter = |error: ExpressionError| ExpressionError::at(0, format!("in its `where`, {error}"));
            self.filter = Some(self.whole(filter).map_err(in_filter)?.0);
        }
        self.in_rows = has_bare_columns.then_some(false);
        let result = self.whole(value).and_then(one_number)?;
        let is_own = |part: usize| matches!(self.parts[part], Part::Reduction(_));
        if filter.is_some() && result.parts().next().is_some() && !result.parts().any(is_own) {
            return Err(ExpressionError::at(0, "it has no rows for a `where`; give that to the KPIs that it names"));
        }
        (self.text, self.ahead, self.filter) = outer;
        Ok(result)
    }

    fn whole(&mut self, text: &'a str) -> Parsed<Piece> {
        (self.text, self.ahead) = (text, tokens::next(text, 0)?);
        let piece = self.piece()?;
        if self.ahead.token == Token::End { Ok(piece) } else { Err(self.unexpected("an operator")) }
    }

    /// Parses an expression into a program of its own.
    fn piece(&mut self) -> Parsed<Piece> {
        let outer = (mem::take(&mut self.instructions), self.varying.take());
        self.either()?;
        Ok((Program(mem::replace(&mut self.instructions, outer.0)), mem::replace(&mut self.varying, outer.1)))
    }

    fn advance(&mut self) -> Parsed<Located<'a>> {
        let next = tokens::next(self.text, self.ahead.end)?;
        Ok(mem::replace(&mut self.ahead, next))
    }

    fn takes(&mut self, token: Token) -> Parsed<bool> {
        let found = self.ahead.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn unexpected(&self, expected: &str) -> ExpressionError {
        let Located { token, start, end } = self.ahead;
        let found = match token {
            Token::End => "the expression ends".to_owned(),
            Token::Sign(',') => "found a comma; decimals take a point".to_owned(),
            Token::Comparison(_) => "found a second comparison; join the two with `and`".to_owned(),
            _ => format!("found `{}`", self.text[start..end].trim_matches('`')),
        };
        ExpressionError::at(start, format!("expected {expected}, but {found}"))
    }

    fn close(&mut self) -> Parsed<Located<'a>> {
        if self.ahead.token == Token::Sign(')') { self.advance() } else { Err(self.unexpected("`)`")) }
    }

    fn comma(&mut self, expected: &str) -> Parsed {
        if self.takes(Token::Sign(','))? { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn either(&mut self) -> Parsed {
        self.chain(Self::both, &[(Token::Name("or"), Binary::Or)])
    }

    fn both(&mut self) -> Parsed {
        self.chain(Self::comparison, &[(Token::Name("and"), Binary::And)])
    }

    fn comparison(&mut self) -> Parsed {
        let mut negations = 0;
        while self.takes(Token::Name("not"))? {
            negations += 1;
        }
        self.sum()?;
        if let Token::Comparison(operator) = self.ahead.token {
            self.advance()?;
            self.sum()?;
            self.instructions.push(Instruction::Binary(operator));
        }
        self.instructions.extend(std::iter::repeat_n(Instruction::Unary(Unary::Not), negations));
        Ok(())
    }

    fn sum(&mut self) -> Parsed {
        self.chain(Self::product, &[(Token::Sign('+'), Binary::Add), (Token::Sign('-'), Binary::Subtract)])
    }

    fn product(&mut self) -> Parsed {
        self.chain(Self::factor, &[(Token::Sign('*'), Binary::Multiply), (Token::Sign('/'), Binary::Divide)])
    }

    fn chain(&mut self, operand: fn(&mut Self) -> Parsed, operators: &[(Token, Binary)]) -> Parsed {
        operand(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|(token, _)| self.ahead.token == *token) {
            self.advance()?;
            operand(self)?;
            self.instructions.push(Instruction::Binary(operator));
        }
        Ok(())
    }

    /// `-x^2` is `-(x^2)`, and `a^b^c` is `a^(b^c)`.
    fn factor(&mut self) -> Parsed {
        if self.depth == MAX_DEPTH {
            let message = format!("it nests more than {MAX_DEPTH} levels deep; simplify it");
            return Err(ExpressionError::at(self.ahead.start, message));
        }
        self.depth += 1;
        if self.takes(Token::Sign('-'))? {
            self.factor()?;
            self.instructions.push(Instruction::Unary(Unary::Negate));
        } else if self.takes(Token::Sign('+'))? {
            self.factor()?;
        } else {
            self.atom()?;
            if self.takes(Token::Sign('^'))? {
                self.factor()?;
                self.instructions.push(Instruction::Binary(Binary::Power));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn atom(&mut self) -> Parsed {
        let start = self.ahead.start;
        match self.ahead.token {
            Token::Number(number) => {
                self.advance()?;
                self.instructions.push(Instruction::Number(number));
                Ok(())
            }
            Token::Sign('(') => {
                self.advance()?;
                self.either()?;
                self.close().map(drop)
            }
            Token::Name(name) => {
                self.advance()?;
                // Tables spell a subscript without spaces.
                if self.takes(Token::Sign('('))? {
                    self.call(name, start)
                } else {
                    self.name(name.replace(' ', ""), start)
                }
            }
            Token::Quoted(name) => {
                self.advance()?;
                self.name(name.to_owned(), start)
            }
            Token::Sign(_) | Token::Comparison(_) | Token::End => {
                Err(self.unexpected("a number, a variable or a function"))
            }
        }
    }

    /// A KPI's name counts only if no column could have it.
    fn name(&mut self, name: String, start: usize) -> Parsed {
        if let Some((kpi, scenario)) = name.split_once('@').filter(|(kpi, _)| !kpi.contains('.')) {
            return self.elsewhere(kpi, scenario, start);
        }
        let may_be_column = name == crate::table::TIME || name.contains('.') || self.in_rows == Some(true);
        let kpis = self.kpis;
        if let Some((&name, &written)) = kpis.get_key_value(name.as_str()).filter(|_| !may_be_column) {
            let part = match self.named.get(name) {
                Some(Some(part)) => *part,
                Some(None) => return Err(ExpressionError::at(start, format!("the KPI {name} depends on itself"))),
                None => {
                    self.named.insert(name, None);
                    let in_other = |error: ExpressionError| ExpressionError::at(start, format!("in {name}, {error}"));
                    let other = self.kpi(written).map_err(in_other)?;
                    self.parts.push(Part::Kpi(other, written.measure()));
                    self.named.insert(name, Some(self.parts.len() - 1));
                    self.parts.len() - 1
                }
            };
            self.instructions.push(Instruction::Part(part));
            return Ok(());
        }
        if function_names().any(|function| function == name) {
            return Err(ExpressionError::at(start, format!("`{name}` needs brackets, as in `{name}(module.output)`")));
        }
        if !may_be_column && let Some(kpi) = words::nearest(&name, kpis.keys().copied()) {
            return Err(ExpressionError::at(start, format!("there is no KPI `{name}`; did you mean `{kpi}`?")));
        }
        self.varying.get_or_insert((name.clone(), start));
        self.instructions.push(Instruction::Variable(self.variables.insert_full(name).0));
        Ok(())
    }

    fn call(&mut self, name: &'a str, start: usize) -> Parsed {
        if let Some(&(_, reducer)) = REDUCERS.iter().find(|(known, _)| *known == name) {
            return self.reduction(reducer, start);
        }
        let function = FUNCTIONS.iter().find(|(known, _)| *known == name);
        match (name, function) {
            (_, Some(&(_, function))) => {
                self.either()?;
                self.instructions.push(Instruction::Unary(function));
            }
            ("if", _) => {
                self.either()?;
                for _ in 0..2 {
                    self.comma("a comma, as in `if(condition, value, otherwise)`")?;
                    self.either()?;
                }
                self.instructions.push(Instruction::If);
            }
            ("der", _) => {
                let (argument, _) = self.piece()?;
                self.varying.get_or_insert((self.text[start..self.ahead.end].to_owned(), start));
                self.add(Part::Rate(argument));
            }
            _ if name.contains('.') => {
                let message =
                    format!("`{name}` is not a function; a variable with brackets in its name goes in backticks");
                return Err(ExpressionError::at(start, message));
            }
            _ => {
                let message = format!("`{name}` is not a function; {}", words::suggest(name, function_names()));
                return Err(ExpressionError::at(start, message));
            }
        }
        self.close().map(drop)
    }

    fn reduction(&mut self, reducer: Reducer, start: usize) -> Parsed {
        let outer = self.in_rows;
        self.in_rows =
            outer.map(|in_rows| in_rows || !matches!(reducer, Reducer::Min | Reducer::Max) || !self.has_comma());
        let (argument, varying) = self.piece()?;
        self.in_rows = outer;
        let parameter = match reducer {
            // With two arguments these reduce nothing.
            Reducer::Min | Reducer::Max if self.takes(Token::Sign(','))? => {
                self.instructions.extend(argument.0);
                self.varying = self.varying.take().or(varying);
                self.either()?;
                self.instructions.push(Instruction::Binary(if reducer == Reducer::Min {
                    Binary::Min
                } else {
                    Binary::Max
                }));
                return self.close().map(drop);
            }
            Reducer::At => self.parameter("a time in seconds", "at(a.x, 10)", f64::is_finite)?,
            Reducer::Percentile => {
                self.parameter("a number from 0 to 100", "percentile(a.x, 95)", |p| (0.0..=100.0).contains(&p))?
            }
            _ => Program::default(),
        };
        let text = self.text[start..self.close()?.end].to_owned();
        self.add(Part::Reduction(Reduction { reducer, argument, parameter, filter: self.filter.clone(), text }));
        Ok(())
    }

    /// Whether the call that has just been opened has a second argument.
    fn has_comma(&self) -> bool {
        let next = |token: &Located<'a>| tokens::next(self.text, token.end).ok().filter(|it| it.token != Token::End);
        let mut depth = 0;
        let mut inside = std::iter::successors(Some(self.ahead), next).map_while(|Located { token, .. }| {
            depth += i32::from(token == Token::Sign('(')) - i32::from(token == Token::Sign(')'));
            (depth >= 0).then_some(depth == 0 && token == Token::Sign(','))
        });
        inside.any(|is_own_comma| is_own_comma)
    }

    fn parameter(&mut self, what: &str, example: &str, is_valid: fn(f64) -> bool) -> Parsed<Program> {
        self.comma(&format!("a comma and {what}, as in `{example}`"))?;
        let start = self.ahead.start;
        match self.piece()? {
            (_, Some((name, start))) => Err(ExpressionError::at(start, format!("this must be {what}, not `{name}`"))),
            (program, _) if program.constant().is_none_or(is_valid) => Ok(program),
            _ => Err(ExpressionError::at(start, format!("this must be {what}, as in `{example}`"))),
        }
    }

    fn add(&mut self, part: Part) {
        self.instructions.push(Instruction::Part(self.parts.len()));
        self.parts.push(part);
    }
}

/// A program, and the first thing in it that has a value in every row.
type Piece = (Program, Option<(String, usize)>);

fn one_number((program, varying): Piece) -> Parsed<Program> {
    let Some((name, start)) = varying else { return Ok(program) };
    let message = format!(
        "`{name}` has a value in every row, but a KPI is one number; reduce it, as in `final({name})`, `max({name})` or \
         `integral({name})`"
    );
    Err(ExpressionError::at(start, message))
}
