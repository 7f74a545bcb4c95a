//! Following one invocation of a kernel, statement by statement.
//!
//! The reader models f32 arithmetic, local variables, the usual index of an invocation, and one
//! kind of branch: the test of that index against the length. Anything else ends the reading.

use super::interface::{Resource, content, resource};
use crate::algebra::Polynomial;
use crate::error::{Error, Result};
use crate::program::{Graph, Method, Node, WORKGROUP};
use naga::{
    BinaryOperator, Binding, Block, BuiltIn, Expression, Function, Handle, Literal, LocalVariable,
    MathFunction, Module, Scalar, ShaderStage, Statement, TypeInner, UnaryOperator,
};
use std::collections::HashMap;

/// What one invocation of the kernel leaves in each of `method`'s buffers, as the outputs of a graph
/// in the order of [`Method::buffers`]. The gradient is among them, so that a write to it shows.
///
/// # Errors
/// [`Error::Undecided`] for a construct that the reader does not model. [`Error::Rejected`] if the
/// kernel reads the parameter block where the host puts nothing of that type.
pub fn read(module: &Module, method: &Method) -> Result<Graph> {
    let [entry] = &module.entry_points[..] else {
        return Err(unmodelled("several entry points, or none"));
    };
    let is_usual = entry.stage == ShaderStage::Compute
        && entry.workgroup_size == [WORKGROUP, 1, 1]
        && entry.workgroup_size_overrides.is_none();
    if !is_usual {
        return Err(unmodelled("a workgroup of another size"));
    }
    let count = method.buffers().len();
    let mut reader = Reader {
        module,
        method,
        function: &entry.function,
        graph: Graph {
            nodes: (0..count).map(Node::Input).collect(),
            outputs: (0..count).collect(),
        },
        values: HashMap::new(),
        locals: HashMap::new(),
        index: format!("id.y*groups.x*{WORKGROUP} + id.x").parse()?,
        is_guarded: false,
    };
    reader.block(&entry.function.body)?;
    Ok(reader.graph)
}

fn unmodelled(what: &str) -> Error {
    Error::Undecided(format!("the reader does not model {what}"))
}

/// The name of a variant of one of naga's enums.
fn variant(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

#[derive(Clone)]
enum Value<'a> {
    /// An f32, as a node of the graph.
    Real(usize),
    /// A u32. Identities of polynomials also hold when it wraps.
    Whole(Polynomial),
    /// A built-in vector, by the name of its symbols.
    Builtin(&'static str),
    /// A test that holds exactly when the index is in range, or exactly when it is not.
    InRange(bool),
    Global(Resource<'a>),
    /// A field of the parameter block, with the value that loading it gives.
    Field(Box<Self>),
    /// This invocation's element of a buffer.
    Element(usize),
    Local(Handle<LocalVariable>),
}

struct Reader<'a> {
    module: &'a Module,
    method: &'a Method,
    function: &'a Function,
    /// Its outputs are what each buffer holds so far.
    graph: Graph,
    values: HashMap<Handle<Expression>, Value<'a>>,
    locals: HashMap<Handle<LocalVariable>, Value<'a>>,
    index: Polynomial,
    /// Whether exactly the invocations in range have come this far.
    is_guarded: bool,
}

impl<'a> Reader<'a> {
    /// Returns whether the block returns.
    fn block(&mut self, block: &Block) -> Result<bool> {
        for statement in block {
            match statement {
                // A load gives what memory holds where it is emitted, not where it is used.
                Statement::Emit(range) => {
                    for handle in range.clone() {
                        let value = self.evaluate(&self.function.expressions[handle])?;
                        self.values.insert(handle, value);
                    }
                }
                Statement::Store { pointer, value } => {
                    match (self.value(*pointer)?, self.value(*value)?) {
                        (Value::Element(buffer), Value::Real(node)) if self.is_guarded => {
                            self.graph.outputs[buffer] = node
                        }
                        (Value::Local(local), value) => drop(self.locals.insert(local, value)),
                        _ => return Err(unmodelled("a store that the length does not guard")),
                    }
                }
                Statement::If { condition, accept, reject } => {
                    if self.branch(*condition, accept, reject)? {
                        return Ok(true);
                    }
                }
                Statement::Block(inner) => {
                    if self.block(inner)? {
                        return Ok(true);
                    }
                }
                Statement::Return { .. } => return Ok(true),
                other => return Err(unmodelled(&format!("the statement {}", variant(other)))),
            }
        }
        Ok(false)
    }

    /// Follows a test of the length, whose other side does nothing or returns. Returns whether the
    /// invocations in range return.
    fn branch(&mut self, test: Handle<Expression>, accept: &Block, reject: &Block) -> Result<bool> {
        let other = || unmodelled("a branch other than the test of the length");
        let (inside, outside) = match self.value(test)? {
            Value::InRange(true) => (accept, reject),
            Value::InRange(false) => (reject, accept),
            _ => return Err(other()),
        };
        let stays_guarded = match outside[..] {
            [] => self.is_guarded,
            [Statement::Return { .. }] => true,
            _ => return Err(other()),
        };
        self.is_guarded = true;
        let returned = self.block(inside)?;
        self.is_guarded = stays_guarded;
        // What follows would then be run by the invocations out of range alone.
        if returned && !stays_guarded { Err(other()) } else { Ok(returned) }
    }

    /// The value of an expression that was emitted, or that needs no emitting.
    fn value(&mut self, handle: Handle<Expression>) -> Result<Value<'a>> {
        match self.values.get(&handle) {
            Some(value) => Ok(value.clone()),
            None => self.evaluate(&self.function.expressions[handle]),
        }
    }

    fn real(&mut self, handle: Option<Handle<Expression>>) -> Result<usize> {
        match handle.map(|handle| self.value(handle)).transpose()? {
            Some(Value::Real(node)) => Ok(node),
            _ => Err(unmodelled("this function of anything but an f32")),
        }
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value<'a>> {
        Ok(match *expression {
            Expression::Literal(Literal::F32(value)) => {
                Value::Real(self.graph.push(Node::Constant(value.into())))
            }
            Expression::Literal(Literal::U32(value)) => Value::Whole(i64::from(value).into()),
            Expression::Constant(constant) => {
                match &self.module.global_expressions[self.module.constants[constant].init] {
                    literal @ Expression::Literal(_) => self.evaluate(literal)?,
                    _ => return Err(unmodelled("a constant that is not a number")),
                }
            }
            Expression::FunctionArgument(i) => match self.function.arguments[i as usize].binding {
                Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => Value::Builtin("id"),
                Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => Value::Builtin("groups"),
                _ => return Err(unmodelled("other built-in values")),
            },
            Expression::GlobalVariable(global) => {
                let found = resource(self.module, &self.module.global_variables[global]);
                Value::Global(
                    found.ok_or_else(|| unmodelled("a variable that the host does not bind"))?,
                )
            }
            Expression::LocalVariable(local) => Value::Local(local),
            Expression::AccessIndex { base, index } => self.member(base, index as usize)?,
            Expression::Access { base, index } => match (self.value(base)?, self.value(index)?) {
                (Value::Global(Resource::Buffer(buffer)), Value::Whole(index))
                    if index == self.index && buffer < self.graph.outputs.len() =>
                {
                    Value::Element(buffer)
                }
                _ => return Err(unmodelled("an index other than the invocation's own")),
            },
            Expression::Load { pointer } => self.load(pointer)?,
            Expression::Unary { op: UnaryOperator::Negate, expr } => {
                let operand = self.real(Some(expr))?;
                Value::Real(self.graph.push(Node::Neg(operand)))
            }
            Expression::Binary { op, left, right } => self.binary(op, left, right)?,
            Expression::Math { fun, arg, arg1, arg2, .. } => {
                Value::Real(self.math(fun, [Some(arg), arg1, arg2])?)
            }
            ref other => return Err(unmodelled(&format!("the expression {}", variant(other)))),
        })
    }

    fn member(&mut self, base: Handle<Expression>, index: usize) -> Result<Value<'a>> {
        Ok(match self.value(base)? {
            Value::Builtin(name) => {
                Value::Whole(Polynomial::symbol(&format!("{name}.{}", ["x", "y", "z"][index])))
            }
            Value::Global(Resource::Block(fields)) => {
                Value::Field(Box::new(match content(self.module, &fields[index], self.method)? {
                    Some(position) => Value::Real(self.graph.push(Node::Coefficient(position))),
                    None => Value::Whole(Polynomial::symbol("len")),
                }))
            }
            _ => return Err(unmodelled("a fixed index")),
        })
    }

    fn load(&mut self, pointer: Handle<Expression>) -> Result<Value<'a>> {
        match self.value(pointer)? {
            Value::Field(value) => Ok(*value),
            Value::Element(buffer) if self.is_guarded => {
                Ok(Value::Real(self.graph.outputs[buffer]))
            }
            Value::Local(local) => {
                match (self.locals.get(&local), &self.function.local_variables[local]) {
                    (Some(value), _) => Ok(value.clone()),
                    (None, LocalVariable { init: Some(init), .. }) => self.value(*init),
                    (None, LocalVariable { ty, .. })
                        if self.module.types[*ty].inner == TypeInner::Scalar(Scalar::F32) =>
                    {
                        Ok(Value::Real(self.graph.push(Node::Constant(0.0))))
                    }
                    _ => Err(unmodelled("a variable that is not an f32 and has no value")),
                }
            }
            _ => Err(unmodelled("a load that the length does not guard")),
        }
    }

    fn binary(
        &mut self,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<Value<'a>> {
        use BinaryOperator::{
            Add, Divide, Greater, GreaterEqual, Less, LessEqual, Multiply, Subtract,
        };
        let len = Polynomial::symbol("len");
        Ok(match (op, self.value(left)?, self.value(right)?) {
            (Add, Value::Real(a), Value::Real(b)) => Value::Real(self.graph.push(Node::Add(a, b))),
            (Subtract, Value::Real(a), Value::Real(b)) => {
                Value::Real(self.graph.push(Node::Sub(a, b)))
            }
            (Multiply, Value::Real(a), Value::Real(b)) => {
                Value::Real(self.graph.push(Node::Mul(a, b)))
            }
            (Divide, Value::Real(a), Value::Real(b)) => {
                Value::Real(self.graph.push(Node::Div(a, b)))
            }
            (Add, Value::Whole(a), Value::Whole(b)) => Value::Whole(a + b),
            // The index needs only products of single terms, and others could grow without limit.
            (Multiply, Value::Whole(a), Value::Whole(b))
                if a.terms() * b.terms() == 1 && a.symbols().is_disjoint(&b.symbols()) =>
            {
                Value::Whole(a * b)
            }
            (Less | GreaterEqual, Value::Whole(a), Value::Whole(b))
                if a == self.index && b == len =>
            {
                Value::InRange(op == Less)
            }
            (Greater | LessEqual, Value::Whole(a), Value::Whole(b))
                if a == len && b == self.index =>
            {
                Value::InRange(op == Greater)
            }
            _ => return Err(unmodelled(&format!("this use of the operator {op:?}"))),
        })
    }

    fn math(
        &mut self,
        function: MathFunction,
        [a, b, c]: [Option<Handle<Expression>>; 3],
    ) -> Result<usize> {
        let a = self.real(a)?;
        let node = match function {
            MathFunction::Sqrt => Node::Sqrt(a),
            MathFunction::InverseSqrt => {
                Node::Div(self.graph.push(Node::Constant(1.0)), self.graph.push(Node::Sqrt(a)))
            }
            MathFunction::Abs => Node::Max(a, self.graph.push(Node::Neg(a))),
            MathFunction::Max => Node::Max(a, self.real(b)?),
            MathFunction::Fma => {
                let product = Node::Mul(a, self.real(b)?);
                Node::Add(self.graph.push(product), self.real(c)?)
            }
            other => return Err(unmodelled(&format!("the function {other:?}"))),
        };
        Ok(self.graph.push(node))
    }
}
