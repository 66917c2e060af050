//! Expressions over numbers and addresses, with the GNU assembler's operators and LLVM's functions.

use smallvec::SmallVec;
use wavelift_isa::Target;
use wavelift_object::{Descriptor, RelocationKind, reserved_sgprs};

use crate::cursor::{Cursor, parse_integer};
use crate::symbols::{Meaning, Symbol, Symbols};
use crate::{Result, require};

/// Of parentheses, and of symbols that stand for expressions of later symbols.
const MAX_DEPTH: u32 = 256;

/// A number, or an address as a distance from a label.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub number: i64,
    pub base: Option<Symbol>,
    /// What a suffix such as `@rel32@lo` asks for.
    pub relocation: Option<RelocationKind>,
}

impl From<i64> for Value {
    fn from(number: i64) -> Value {
        Value { number, base: None, relocation: None }
    }
}

/// In postfix order, so that neither evaluating nor dropping a long one recurses.
#[derive(Default)]
pub(crate) struct Expression(SmallVec<[Step; 1]>);

#[derive(Clone, Copy)]
enum Step {
    Known(Value),
    Symbol(Symbol),
    Relocate(RelocationKind),
    Add,
    Subtract,
    Binary(fn(i64, i64) -> Option<i64>),
    /// With the number of its arguments.
    Call(Function, usize, Target),
}

type Function = fn(&Target, &[i64]) -> Option<i64>;

/// Each with its precedence. Of two that start alike, the longer is first. A comparison that holds is -1.
const OPERATORS: [(&str, u8, Step); 19] = [
    ("||", 1, Step::Binary(|a, b| Some((a != 0 || b != 0).into()))),
    ("&&", 2, Step::Binary(|a, b| Some((a != 0 && b != 0).into()))),
    ("<<", 6, Step::Binary(|a, b| a.checked_shl(b.try_into().ok()?))),
    (">>", 6, Step::Binary(|a, b| Some((a as u64).checked_shr(b.try_into().ok()?)? as i64))),
    ("==", 3, Step::Binary(|a, b| Some(-i64::from(a == b)))),
    ("!=", 3, Step::Binary(|a, b| Some(-i64::from(a != b)))),
    ("<>", 3, Step::Binary(|a, b| Some(-i64::from(a != b)))),
    ("<=", 3, Step::Binary(|a, b| Some(-i64::from(a <= b)))),
    (">=", 3, Step::Binary(|a, b| Some(-i64::from(a >= b)))),
    ("<", 3, Step::Binary(|a, b| Some(-i64::from(a < b)))),
    (">", 3, Step::Binary(|a, b| Some(-i64::from(a > b)))),
    ("+", 4, Step::Add),
    ("-", 4, Step::Subtract),
    ("|", 5, Step::Binary(|a, b| Some(a | b))),
    ("^", 5, Step::Binary(|a, b| Some(a ^ b))),
    ("&", 5, Step::Binary(|a, b| Some(a & b))),
    ("*", 6, Step::Binary(|a, b| Some(a.wrapping_mul(b)))),
    ("/", 6, Step::Binary(i64::checked_div)),
    ("%", 6, Step::Binary(i64::checked_rem)),
];

/// Each prefix as a binary operator, with its left operand.
const PREFIXES: [(&str, i64, Step); 4] = [
    ("-", 0, Step::Subtract),
    ("+", 0, Step::Add),
    ("~", -1, Step::Subtract),
    ("!", 0, Step::Binary(|a, b| Some((a == b).into()))),
];

const FUNCTIONS: [(&str, Function); 7] = [
    ("max", |_, all| all.iter().copied().max()),
    ("min", |_, all| all.iter().copied().min()),
    ("or", |_, all| Some(all.iter().fold(0, |a, b| a | b))),
    ("alignto", |_, all| {
        let [value, align] = <[i64; 2]>::try_from(all).ok()?;
        Some((value as u64).checked_next_multiple_of(align as u64)? as i64)
    }),
    ("totalnumvgprs", |target, all| {
        let [agprs, vgprs] = <[i64; 2]>::try_from(all).ok()?.map(|count| u16::try_from(count).ok());
        Some(target.total_vgprs(vgprs?.into(), agprs?.into()).into())
    }),
    ("extrasgprs", |target, all| {
        Some(reserved_sgprs(target, <[i64; 3]>::try_from(all).ok()?.map(|it| it != 0)).into())
    }),
    ("instprefsize", |target, all| {
        Some(Descriptor::prefetch_lines(target, <[i64; 1]>::try_from(all).ok()?[0] as u64).into())
    }),
];

const SUFFIXES: [(&str, RelocationKind); 8] = [
    ("@rel32@lo", RelocationKind::Relative32Low),
    ("@rel32@hi", RelocationKind::Relative32High),
    ("@rel64", RelocationKind::Relative64),
    ("@gotpcrel32@lo", RelocationKind::Slot32Low),
    ("@gotpcrel32@hi", RelocationKind::Slot32High),
    ("@abs32@lo", RelocationKind::Absolute32Low),
    ("@abs32@hi", RelocationKind::Absolute32High),
    ("@abs64", RelocationKind::Absolute64),
];

/// All that is needed to read a statement's operands.
pub(crate) struct Parser<'a> {
    pub cursor: Cursor<'a>,
    pub symbols: Symbols<'a>,
    pub target: Target,
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expression> {
        let mut expression = Expression::default();
        self.operation(&mut expression, 0, 0)?;
        Ok(expression)
    }

    /// An expression with no operator outside parentheses.
    pub fn term(&mut self) -> Result<Expression> {
        let mut expression = Expression::default();
        self.primary(&mut expression, 0)?;
        Ok(expression)
    }

    /// An expression whose value is known already.
    pub fn integer(&mut self) -> Result<i64> {
        self.expression()?.number(&mut self.symbols)
    }

    pub fn integer_in<T: TryFrom<i64>>(&mut self, range: std::ops::RangeInclusive<i64>, what: &str) -> Result<T> {
        let number = Some(self.integer()?).filter(|number| range.contains(number)).and_then(|it| it.try_into().ok());
        number.ok_or_else(|| format!("{what} must be from {} to {}", range.start(), range.end()))
    }

    /// Calls `item` for each of a list's items, which commas separate.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        item(self)?;
        while self.cursor.eat(",") {
            item(self)?;
        }
        Ok(())
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn operation(&mut self, out: &mut Expression, floor: u8, depth: u32) -> Result<()> {
        self.primary(out, depth)?;
        while !matches!(self.cursor.peek(), Some(b'\n' | b',' | b':' | b']' | b')'))
            && let Some(&(token, precedence, step)) = OPERATORS.iter().find(|row| self.cursor.sees(row.0))
            && precedence > floor
        {
            self.cursor.advance(token.len());
            self.operation(out, precedence, depth + 1)?;
            out.0.push(step);
        }
        Ok(())
    }

    fn primary(&mut self, out: &mut Expression, depth: u32) -> Result<()> {
        require(depth < MAX_DEPTH, format_args!("the expression is nested more than {MAX_DEPTH} deep"))?;
        if self.cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            let word = self.cursor.word();
            let label = word.strip_suffix(['b', 'f']).filter(|digits| digits.bytes().all(|it| it.is_ascii_digit()));
            out.0.push(match label {
                Some(digits) => Step::Symbol(self.symbols.numbered(digits, word.ends_with('f'))),
                None => {
                    Step::Known(parse_integer(word).ok_or_else(|| format!("`{word}` is no 64-bit integer"))?.into())
                }
            });
        } else if self.cursor.eat("(") {
            self.operation(out, 0, depth + 1)?;
            self.cursor.expect(")")?;
        } else if let Some(&(_, left, step)) = PREFIXES.iter().find(|row| self.cursor.eat(row.0)) {
            out.0.push(Step::Known(left.into()));
            self.primary(out, depth + 1)?;
            out.0.push(step);
        } else if let Some(&(_, function)) = FUNCTIONS.iter().find(|row| self.cursor.eat_call(row.0)) {
            let mut count = 0;
            self.list(|parser| parser.operation(out, 0, depth + 1).map(|()| count += 1))?;
            self.cursor.expect(")")?;
            out.0.push(Step::Call(function, count, self.target));
        } else {
            self.symbol(out)?;
        }
        Ok(())
    }

    fn symbol(&mut self, out: &mut Expression) -> Result<()> {
        let name = self.cursor.name().map_err(|_| self.cursor.expected("an expression"))?;
        require(!self.cursor.sees("("), format_args!("there is no function `{name}` here"))?;
        let symbol = if name == "." { self.symbols.dot() } else { self.symbols.named(name) };
        let data = &mut self.symbols.all[symbol];
        data.is_awaited |= !matches!(data.meaning, Meaning::Known(_));
        out.0.push(if let Meaning::Known(value) = data.meaning { Step::Known(value) } else { Step::Symbol(symbol) });
        if self.cursor.sees("@") {
            let suffix = SUFFIXES.iter().find(|row| self.cursor.eat(row.0));
            out.0.push(Step::Relocate(suffix.ok_or_else(|| self.cursor.expected("a relocation"))?.1));
        }
        Ok(())
    }
}

impl From<Value> for Expression {
    fn from(value: Value) -> Expression {
        Expression([Step::Known(value)].into())
    }
}

impl From<Symbol> for Expression {
    fn from(symbol: Symbol) -> Expression {
        Expression([Step::Symbol(symbol)].into())
    }
}

impl Value {
    pub fn as_number(self, symbols: &Symbols) -> Result<i64> {
        match self.base.map(|base| &symbols.all[base]) {
            None => Ok(self.number),
            Some(base) if matches!(base.meaning, Meaning::Undefined) => Err(format!("`{}` is not defined", base.name)),
            Some(base) => Err(format!("`{}` is an address, and a number is needed", base.name)),
        }
    }
}

impl Expression {
    pub fn number(&self, symbols: &mut Symbols) -> Result<i64> {
        self.evaluate(symbols)?.as_number(symbols)
    }

    pub fn evaluate(&self, symbols: &mut Symbols) -> Result<Value> {
        if let [Step::Known(value)] = self.0[..] { Ok(value) } else { self.evaluate_within(symbols, MAX_DEPTH) }
    }

    fn evaluate_within(&self, symbols: &mut Symbols, depth: u32) -> Result<Value> {
        let mut stack = SmallVec::<[Value; 4]>::new();
        for &step in &self.0 {
            let count = match step {
                Step::Known(_) | Step::Symbol(_) => 0,
                Step::Relocate(_) => 1,
                Step::Add | Step::Subtract | Step::Binary(_) => 2,
                Step::Call(_, count, _) => count,
            };
            let value = apply(step, &stack[stack.len() - count..], symbols, depth)?;
            stack.truncate(stack.len() - count);
            stack.push(value);
        }
        Ok(stack[0])
    }
}

fn apply(step: Step, operands: &[Value], symbols: &mut Symbols, depth: u32) -> Result<Value> {
    match (step, operands) {
        (Step::Known(value), _) => Ok(value),
        (Step::Symbol(symbol), _) => value_of(symbol, symbols, depth),
        (Step::Relocate(kind), &[value]) => match (value.base, kind) {
            (Some(_), _) => Ok(Value { relocation: Some(kind), ..value }),
            (None, RelocationKind::Absolute32Low) => Ok((value.number & 0xffff_ffff).into()),
            (None, RelocationKind::Absolute32High) => Ok(((value.number as u64 >> 32) as i64).into()),
            (None, RelocationKind::Absolute64) => Ok(value),
            (None, _) => Err("a number has no distance from the code".into()),
        },
        (Step::Add, &[a, b]) => {
            let (address, other) = if a.base.is_some() { (a, b) } else { (b, a) };
            Ok(Value { number: address.number.wrapping_add(other.as_number(symbols)?), ..address })
        }
        (Step::Subtract, &[a, b]) => {
            let location = |value: Value| symbols.location(value.base.filter(|_| value.relocation.is_none())?);
            match location(a).zip(location(b)) {
                Some((to, from)) if to.section == from.section => {
                    Ok(a.number.wrapping_sub(b.number).wrapping_add(to.offset as i64 - from.offset as i64).into())
                }
                _ => Ok(Value { number: a.number.wrapping_sub(b.as_number(symbols)?), ..a }),
            }
        }
        _ => {
            let numbers = operands.iter().map(|value| value.as_number(symbols));
            let numbers = numbers.collect::<Result<SmallVec<[i64; 4]>>>()?;
            match step {
                Step::Call(function, _, target) => function(&target, &numbers).ok_or("a function has wrong arguments"),
                Step::Binary(operator) => {
                    operator(numbers[0], numbers[1]).ok_or("a divisor or a shift is out of range")
                }
                _ => unreachable!("every other step has its operands"),
            }
            .map(Value::from)
            .map_err(String::from)
        }
    }
}

fn value_of(symbol: Symbol, symbols: &mut Symbols, depth: u32) -> Result<Value> {
    let data = &mut symbols.all[symbol];
    match &mut data.meaning {
        Meaning::Known(value) => Ok(*value),
        Meaning::Undefined if !symbols.is_complete => Err(format!("`{}` is not defined before this line", data.name)),
        Meaning::Undefined | Meaning::Label(_) => Ok(Value { base: Some(symbol), ..0.into() }),
        Meaning::Open => Err(format!("`{}` is defined by itself", data.name)),
        Meaning::Pending(_) if depth == 0 => Err(format!("symbols are defined more than {MAX_DEPTH} deep")),
        Meaning::Pending(expression) => {
            let expression = std::mem::take(expression);
            data.meaning = Meaning::Open;
            let value = expression.evaluate_within(symbols, depth - 1);
            symbols.all[symbol].meaning = value.as_ref().map_or(Meaning::Pending(expression), |&it| Meaning::Known(it));
            value
        }
    }
}
