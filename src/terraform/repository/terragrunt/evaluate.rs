//! Evaluates a Terragrunt file as far as that takes no command and no network. hcl-rs's own evaluator does only the
//! operators: it has no unknown values, and its functions cannot know which file calls them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl::eval::{Context, Evaluate};
use hcl::expr::{BinaryOp, BinaryOperator, Operation, TemplateExpr, Traversal, TraversalOperator, UnaryOp};
use hcl::template::{Element, Strip, Template};
use hcl::{Body, Expression, ObjectKey, Structure};
use serde_json::Value;

use super::syntax;
use super::value::Partial;
use crate::input::Env;
use crate::model::report::Gap;
use crate::terraform::repository::files;
use crate::terraform::repository::watch::Stamps;

const MOST_LEVELS: usize = 200;
const MOST_BYTES: usize = 64 << 20;

pub struct Evaluator<'a> {
    pub boundary: &'a Path,
    /// The unit's directory.
    pub unit: &'a Path,
    /// Without it, `get_env` gives unknown.
    pub env: RefCell<Option<Env>>,
    /// The first file that could not be read, or limit that was passed.
    pub failure: RefCell<Option<Gap>>,
    pub files: RefCell<HashMap<PathBuf, Option<Rc<Body>>>>,
    /// What `read_terragrunt_config` gave. Unknown while it is being worked out.
    pub configs: RefCell<HashMap<PathBuf, Partial>>,
    stamps: &'a Stamps,
    level: Cell<usize>,
    spent: Cell<usize>,
}

/// One file, as it is seen from one directory.
pub struct Scope {
    pub body: Rc<Body>,
    pub file: PathBuf,
    /// What `get_terragrunt_dir` gives: for an included file, the directory of the one that includes it.
    pub directory: PathBuf,
    pub includes: Vec<Include>,
    locals: RefCell<HashMap<String, Partial>>,
}

pub struct Include {
    pub label: String,
    pub strategy: String,
    /// `None` if its path is unknown or its file cannot be read.
    pub scope: Option<Scope>,
}

impl Scope {
    pub fn new(body: Rc<Body>, file: &Path, directory: &Path) -> Self {
        Self { body, file: file.into(), directory: directory.into(), includes: Vec::new(), locals: RefCell::default() }
    }

    pub fn blocks<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a hcl::Block> {
        self.body.blocks().filter(move |block| block.identifier() == name)
    }
}

pub fn attribute<'a>(body: &'a Body, name: &str) -> Option<&'a Expression> {
    body.attributes().find(|attribute| attribute.key() == name).map(hcl::Attribute::expr)
}

impl<'a> Evaluator<'a> {
    pub fn new(boundary: &'a Path, unit: &'a Path, stamps: &'a Stamps) -> Self {
        let (env, failure, files, configs, level, spent) = Default::default();
        Self { boundary, unit, env, failure, files, configs, stamps, level, spent }
    }

    fn parse(&self, file: &Path) -> Option<Rc<Body>> {
        let mut files = self.files.borrow_mut();
        let parsed = files.entry(file.to_owned()).or_insert_with(|| {
            self.stamps.of(file);
            syntax::read(self.boundary, file).map_err(|reason| self.fail(file, reason)).ok().map(Rc::new)
        });
        parsed.clone()
    }

    fn fail(&self, file: &Path, reason: String) {
        let gap = || Gap::new(files::name_from(self.boundary, file), format!("{reason}."));
        self.failure.borrow_mut().get_or_insert_with(gap);
    }

    /// A file with those that it includes. Terragrunt allows one level of them.
    pub fn open(&self, file: &Path) -> Option<Scope> {
        let (body, directory) = (self.parse(file)?, file.parent()?);
        let alone = Scope::new(body.clone(), file, directory);
        let includes = alone.blocks("include").map(|block| {
            let setting = |name| self.value(&alone, attribute(block.body(), name)?).text();
            let path = setting("path").map(|path| directory.join(path));
            let path = path.map(|path| path.canonicalize().unwrap_or(path));
            Include {
                label: block.labels().first().map_or("", hcl::BlockLabel::as_str).to_owned(),
                strategy: setting("merge_strategy").unwrap_or_default(),
                scope: path.and_then(|path| Some(Scope::new(self.parse(&path)?, &path, directory))),
            }
        });
        Some(Scope { includes: includes.collect(), ..Scope::new(body, file, directory) })
    }

    /// A top-level attribute, or a block of that name.
    pub fn section(&self, scope: &Scope, name: &str) -> Option<Partial> {
        let block = || scope.blocks(name).next().map(|block| self.body(scope, block.body()));
        attribute(&scope.body, name).map(|expression| self.value(scope, expression)).or_else(block)
    }

    pub fn body(&self, scope: &Scope, body: &Body) -> Partial {
        let entries = body.iter().map(|structure| match structure {
            Structure::Attribute(attribute) => (attribute.key().to_owned(), self.value(scope, attribute.expr())),
            Structure::Block(block) => (block.identifier().to_owned(), self.body(scope, block.body())),
        });
        Partial::Object(entries.collect())
    }

    /// One part of what `read_terragrunt_config` gives, and an exposed `include`.
    pub fn exposed(&self, scope: &Scope, name: &str) -> Partial {
        if name != "locals" {
            return self.section(scope, name).unwrap_or_default();
        }
        let names = scope.blocks("locals").flat_map(|block| block.body().attributes()).map(hcl::Attribute::key);
        Partial::Object(names.map(|name| (name.to_owned(), self.local(scope, name))).collect())
    }

    fn local(&self, scope: &Scope, name: &str) -> Partial {
        if let Some(value) = scope.locals.borrow().get(name) {
            return value.clone();
        }
        // A local that depends on itself finds this.
        scope.locals.borrow_mut().insert(name.to_owned(), Partial::Unknown);
        let expression = scope.blocks("locals").find_map(|block| attribute(block.body(), name));
        let value = expression.map(|expression| self.value(scope, expression)).unwrap_or_default();
        scope.locals.borrow_mut().insert(name.to_owned(), value.clone());
        value
    }

    /// Whether so many more bytes of values may be made.
    pub fn afford(&self, scope: &Scope, bytes: usize) -> bool {
        self.spent.set(self.spent.get().saturating_add(bytes));
        let limit = match () {
            () if self.level.get() > MOST_LEVELS => format!("{MOST_LEVELS} levels of references"),
            () if self.spent.get() > MOST_BYTES => format!("{} MiB of values", MOST_BYTES >> 20),
            () => return true,
        };
        let name = files::name_from(self.boundary, &scope.file);
        self.fail(&scope.file, format!("{name} passes the limit of {limit}: simplify it"));
        false
    }

    pub fn value(&self, scope: &Scope, expression: &Expression) -> Partial {
        self.level.set(self.level.get() + 1);
        let value = self.afford(scope, 0).then(|| self.try_value(scope, expression)).flatten();
        self.level.set(self.level.get() - 1);
        value.filter(|value| self.afford(scope, value.weight())).unwrap_or_default()
    }

    fn try_value(&self, scope: &Scope, expression: &Expression) -> Option<Partial> {
        let known = |expression| self.value(scope, expression).known();
        Some(match expression {
            Expression::Null | Expression::Bool(_) | Expression::Number(_) | Expression::String(_) => {
                operate(expression)?
            }
            Expression::Array(items) => Value::Array(items.iter().map(known).collect::<Option<_>>()?).into(),
            Expression::Object(entries) => {
                let entry = |(key, value): (&ObjectKey, &Expression)| {
                    let key = match key {
                        ObjectKey::Expression(key) => self.value(scope, key).text()?,
                        name => name.to_string(),
                    };
                    Some((key, self.value(scope, value)))
                };
                Partial::Object(entries.iter().map(entry).collect::<Option<BTreeMap<_, _>>>()?)
            }
            Expression::TemplateExpr(template) => self.template(scope, template, None)?,
            Expression::Traversal(traversal) => self.traverse(scope, traversal)?,
            Expression::FuncCall(call) => self.call(scope, call)?,
            Expression::Parenthesis(inner) => self.value(scope, inner),
            Expression::Conditional(choice) => {
                let holds = known(&choice.cond_expr)?.as_bool()?;
                self.value(scope, if holds { &choice.true_expr } else { &choice.false_expr })
            }
            Expression::Operation(operation) => {
                let operand = |expression| hcl::to_expression(known(expression)?).ok();
                let bare: Expression = match &**operation {
                    Operation::Unary(it) => UnaryOp::new(it.operator, operand(&it.expr)?).into(),
                    Operation::Binary(it) if matches!(it.operator, BinaryOperator::Div | BinaryOperator::Mod) => {
                        return None;
                    }
                    Operation::Binary(it) => {
                        BinaryOp::new(operand(&it.lhs_expr)?, it.operator, operand(&it.rhs_expr)?).into()
                    }
                };
                operate(&bare)?
            }
            _ => return None,
        })
    }

    /// `stand_in` takes the place of an interpolation that is unknown.
    pub fn template(&self, scope: &Scope, template: &TemplateExpr, stand_in: Option<&str>) -> Option<Partial> {
        let template = Template::from_expr(template).ok()?;
        if let [Element::Interpolation(whole)] = template.elements() {
            return Some(self.value(scope, &whole.expr));
        }
        let pieces = template.elements().iter().map(|element| match element {
            Element::Literal(text) => Some(text.clone()),
            Element::Interpolation(part) if part.strip == Strip::None => {
                self.value(scope, &part.expr).text().or(stand_in.map(String::from))
            }
            _ => None,
        });
        pieces.collect::<Option<String>>().map(Partial::from)
    }

    fn traverse(&self, scope: &Scope, traversal: &Traversal) -> Option<Partial> {
        let mut keys = traversal.operators.iter().map(|operator| match operator {
            TraversalOperator::GetAttr(name) => Some(name.to_string()),
            TraversalOperator::Index(key) => self.value(scope, key).text(),
            TraversalOperator::LegacyIndex(index) => Some(index.to_string()),
            _ => None,
        });
        let start = match &traversal.expr {
            Expression::Variable(name) if name.as_str() == "local" => self.local(scope, &keys.next()??),
            Expression::Variable(name) if name.as_str() == "include" => {
                let is_bare = matches!(&scope.includes[..], [only] if only.label.is_empty());
                let label = if is_bare { String::new() } else { keys.next()?? };
                let include = scope.includes.iter().find(|include| include.label == label)?;
                self.exposed(include.scope.as_ref()?, &keys.next()??)
            }
            other => self.value(scope, other),
        };
        self.afford(scope, start.weight()).then_some(())?;
        keys.try_fold(start, |outer, key| outer.get(&key?))
    }
}

/// An expression that refers to nothing.
fn operate(expression: &Expression) -> Option<Partial> {
    serde_json::to_value(expression.evaluate(&Context::new()).ok()?).ok().map(Partial::from)
}
