//! From hcl-edit's tree to ours.

use std::sync::Arc;

use hcl::edit::expr::{Expression, ObjectKey, TraversalOperator};
use hcl::edit::structure::{self, Structure};
use hcl::edit::template::{Directive, Element, Strip, Template};
use hcl::edit::{Decorated, Span, parser};

use super::super::limit::{Limit, NESTING};
use super::super::value::{Outcome, Stop, Value};
use super::{Access, Attribute, Block, Body, Expr, For, Lines, pointer, screen, unparsed};
use crate::model::report::{Gap, Source};

const UNKNOWN: Expr = Expr::Value(Value::Unknown);

pub fn file(name: &Arc<str>, text: &str) -> Result<Body, Gap> {
    let has_crlf = text.contains('\r');
    let text = if has_crlf { text.replace("\r\n", "\n") } else { text.to_owned() };
    let text = screen::prepare(text).map_err(|(limit, line)| limit.at(&Source { file: name.clone(), line }))?;
    let lines = Lines::of(name, &text);
    let body = parser::parse_body(&text).map_err(|error| {
        let source = lines.at(error.location().offset().min(text.trim_end().len()));
        limit_of(&error).map_or_else(|| unparsed(&source), |limit| limit.at(&source))
    })?;
    Ok(Lowering { text: &text, has_crlf, is_quoted: true }.body(&body, &lines))
}

pub fn expression(text: &str) -> Option<Expr> {
    let text = screen::prepare(text.trim().to_owned()).ok()?;
    Some(Lowering { text: &text, has_crlf: false, is_quoted: true }.expression(&parser::parse_expr(&text).ok()?))
}

pub fn template(text: &str) -> Outcome<Expr> {
    if !text.contains("${") && !text.contains("%{") {
        return Ok(Expr::Value(Value::text(text)));
    }
    screen::check_template(text).map_err(Stop::Limit)?;
    let template = parser::parse_template(text).map_err(|error| limit_of(&error).map_or(Stop::Unknown, Stop::Limit))?;
    Ok(Lowering { text, has_crlf: false, is_quoted: false }.whole_template(&template))
}

fn limit_of(error: &parser::Error) -> Option<Limit> {
    let limits = [("nested levels", Limit::Nesting), ("chained binary operators", Limit::Operators)];
    limits.into_iter().find(|(words, _)| error.message().contains(words)).map(|(_, limit)| limit)
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    text: &'a str,
    has_crlf: bool,
    /// The template at hand is in quotes, so it has escapes and is stripped as a whole.
    is_quoted: bool,
}

impl Lowering<'_> {
    fn body(&self, body: &structure::Body, lines: &Lines) -> Body {
        let mut lowered = Body::default();
        for structure in body.iter() {
            match structure {
                Structure::Attribute(attribute) => {
                    let value = self.expression(&attribute.value);
                    let written = attribute.value.span().and_then(|span| self.text.get(span));
                    lowered.attributes.push(Attribute {
                        name: attribute.key.as_str().into(),
                        source: lines.at(attribute.key.span().or(attribute.span()).unwrap_or_default().start),
                        pointer: written.and_then(|written| pointer(attribute.key.as_str(), &value, written)),
                        value,
                    });
                }
                Structure::Block(block) => lowered.blocks.push(Block {
                    kind: block.ident.as_str().into(),
                    labels: block.labels.iter().map(|label| label.as_str().into()).collect(),
                    source: lines.at(block.ident.span().or(block.span()).unwrap_or_default().start),
                    body: self.body(&block.body, lines),
                }),
            }
        }
        lowered.attributes.shrink_to_fit();
        lowered.blocks.shrink_to_fit();
        lowered
    }

    fn expression(&self, expression: &Expression) -> Expr {
        let lower = |inner: &Expression| self.expression(inner);
        match expression {
            Expression::Null(_) => Expr::Value(Value::Null),
            Expression::Bool(switch) => Expr::Value(Value::Bool(*switch.value())),
            Expression::Number(number) => {
                Expr::Value(number.value().as_f64().map_or(Value::Unknown, Value::read_number))
            }
            Expression::String(text) => Expr::Value(Value::text(text.value())),
            Expression::Array(items) => Expr::List(items.iter().map(lower).collect()),
            Expression::Object(fields) => {
                let key = |key: &ObjectKey| match key {
                    ObjectKey::Ident(name) => Expr::Value(Value::text(name.as_str())),
                    ObjectKey::Expression(Expression::Null(_)) => Expr::Value(Value::text("null")),
                    ObjectKey::Expression(key) => lower(key),
                };
                Expr::Object(fields.iter().map(|(name, value)| (key(name), lower(value.expr()))).collect())
            }
            Expression::StringTemplate(template) => Self { is_quoted: true, ..*self }.whole_template(template),
            Expression::HeredocTemplate(heredoc) => {
                let written = heredoc.span().and_then(|span| self.text.get(span)).unwrap_or_default();
                // hcl-edit takes the indent off these lines otherwise than Terraform does.
                let is_odd = |line: &str| {
                    ["%{", "${~", "~}"].iter().any(|it| line.contains(it)) || !line.is_empty() && line.trim().is_empty()
                };
                let has_odd_indent =
                    !written.starts_with("<<") || written.starts_with("<<-") && written.lines().any(is_odd);
                // Line ends depend on the checkout that was applied.
                let is_inexact = has_odd_indent || self.has_crlf;
                let template = Self { is_quoted: false, ..*self }.template(&heredoc.template, false, false);
                if is_inexact { Expr::Inexact(Box::new(template)) } else { template }
            }
            Expression::Parenthesis(inner) => lower(inner.inner()),
            Expression::Variable(name) => Expr::Name(name.as_str().into()),
            Expression::Conditional(it) => {
                Expr::Conditional(Box::new([&it.cond_expr, &it.true_expr, &it.false_expr].map(lower)))
            }
            Expression::FuncCall(call) => Expr::Call {
                name: if call.name.is_namespaced() { "" } else { call.name.name.as_str() }.into(),
                arguments: call.args.iter().map(lower).collect(),
                expands_last: call.args.expand_final(),
            },
            Expression::Traversal(path) => {
                let is_splat =
                    |it: &&Decorated<TraversalOperator>| matches!(it.value(), TraversalOperator::FullSplat(_));
                if path.operators.iter().filter(is_splat).count() > NESTING {
                    return UNKNOWN;
                }
                Expr::Path(Box::new(lower(&path.expr)), self.accesses(&path.operators))
            }
            Expression::UnaryOp(it) => Expr::Unary(*it.operator.value(), Box::new(lower(&it.expr))),
            Expression::BinaryOp(it) => {
                Expr::Binary(*it.operator.value(), Box::new([&it.lhs_expr, &it.rhs_expr].map(lower)))
            }
            Expression::ForExpr(it) => Expr::For(Box::new(For {
                key_name: it.intro.key_var.as_ref().map(|name| name.as_str().into()),
                value_name: it.intro.value_var.as_str().into(),
                collection: lower(&it.intro.collection_expr),
                key: it.key_expr.as_ref().map(lower),
                value: lower(&it.value_expr),
                condition: it.cond.as_ref().map(|condition| lower(&condition.expr)),
                groups: it.grouping,
            })),
        }
    }

    fn accesses(&self, mut operators: &[Decorated<TraversalOperator>]) -> Box<[Access]> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        let mut accesses = Vec::new();
        while let [operator, rest @ ..] = operators {
            let taken = match operator.value() {
                FullSplat(_) => rest.len(),
                AttrSplat(_) => rest.iter().take_while(|it| matches!(it.value(), GetAttr(_) | LegacyIndex(_))).count(),
                _ => 0,
            };
            accesses.push(match operator.value() {
                GetAttr(name) => Access::Name(name.as_str().into()),
                Index(index) => Access::Index(self.expression(index)),
                LegacyIndex(index) => Access::Index(Expr::Value(Value::number(*index.value() as f64))),
                FullSplat(_) | AttrSplat(_) => Access::Splat(self.accesses(&rest[..taken])),
            });
            operators = &rest[taken..];
        }
        accesses.into()
    }

    /// A lone interpolation keeps its type.
    fn whole_template(&self, template: &Template) -> Expr {
        match template.as_single_element() {
            Some(Element::Interpolation(only)) => self.expression(&only.expr),
            _ => self.template(template, false, false),
        }
    }

    fn template(&self, template: &Template, strips_start: bool, strips_end: bool) -> Expr {
        let part = |(at, element): (usize, &Element)| match element {
            Element::Literal(text) => {
                let before = at.checked_sub(1).and_then(|before| template.get(before));
                // A marker strips no more than the line beside it.
                let mut lines = Vec::from_iter(text.split_inclusive(|it| it == '\n' && !self.is_quoted));
                if before.map_or(strips_start, |before| edges(before).1.strip_end()) {
                    lines.iter_mut().take(1).for_each(|line| *line = line.trim_start());
                }
                if template.get(at + 1).map_or(strips_end, |after| edges(after).0.strip_start()) {
                    lines.iter_mut().rev().take(1).for_each(|line| *line = line.trim_end());
                }
                Expr::Value(Value::text(lines.concat()))
            }
            Element::Interpolation(inner) => self.expression(&inner.expr),
            Element::Directive(directive) => self.directive(directive),
        };
        Expr::Joined(Box::new(Expr::List(template.iter().enumerate().map(part).collect())))
    }

    fn directive(&self, directive: &Directive) -> Expr {
        let between = |inner: &Template, start: Strip, end: Strip| {
            // hcl-edit leaves the escapes in a directive's text as they are written.
            let has_escape = inner.iter().filter_map(Element::as_literal).any(|text| text.contains('\\'));
            if has_escape && self.is_quoted {
                UNKNOWN
            } else {
                self.template(inner, start.strip_end(), end.strip_start())
            }
        };
        match directive {
            Directive::If(it) => {
                let (otherwise, end) = (it.else_expr.as_ref(), it.endif_expr.strip);
                Expr::Conditional(Box::new([
                    self.expression(&it.if_expr.cond_expr),
                    between(&it.if_expr.template, it.if_expr.strip, otherwise.map_or(end, |it| it.strip)),
                    otherwise.map_or(Expr::Value(Value::text("")), |it| between(&it.template, it.strip, end)),
                ]))
            }
            Directive::For(it) => Expr::Joined(Box::new(Expr::For(Box::new(For {
                key_name: it.for_expr.key_var.as_ref().map(|name| name.as_str().into()),
                value_name: it.for_expr.value_var.as_str().into(),
                collection: self.expression(&it.for_expr.collection_expr),
                key: None,
                value: between(&it.for_expr.template, it.for_expr.strip, it.endfor_expr.strip),
                condition: None,
                groups: false,
            })))),
        }
    }
}

/// The strip markers of an element's first and last braces.
fn edges(element: &Element) -> (Strip, Strip) {
    match element {
        Element::Literal(_) => (Strip::None, Strip::None),
        Element::Interpolation(it) => (it.strip, it.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(it) => (it.if_expr.strip, it.endif_expr.strip),
            Directive::For(it) => (it.for_expr.strip, it.endfor_expr.strip),
        },
    }
}
