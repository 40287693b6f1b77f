//! Where each part of a file is, by the file's own bytes. One shape serves HCL, JSON and YAML.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, StructureStyle};
use hcl::edit::expr::{Expression, ObjectKey};
use hcl::edit::structure::{Body, Structure};
use hcl::edit::template::Element;
use hcl::edit::{Span, parser};

use super::super::limit::NESTING;
use super::operation::Way;

pub struct Node {
    pub way: Way,
    pub kind: Kind,
    /// Where it starts with its key, or with its block's type.
    pub start: usize,
    /// Of its value, or of a block's braces.
    pub span: Range<usize>,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Block,
    /// In braces.
    Map,
    /// In brackets.
    List,
    /// YAML's, by indents.
    IndentedMap,
    DashedList,
    /// YAML's text with no quotes.
    Bare,
    Heredoc,
    Conditional,
    Other,
}

impl Node {
    fn new(way: Way, kind: Kind, span: Range<usize>, children: Vec<Self>) -> Self {
        Self { way, kind, start: span.start, span, children }
    }

    pub fn name(&self) -> Option<&str> {
        if let Way::Member(name) = &self.way { Some(name) } else { None }
    }

    /// Of two members with one key, the later counts.
    pub fn child(&self, way: &Way) -> Option<&Self> {
        self.children.iter().rfind(|child| child.way == *way)
    }

    /// The children that have a part in the range.
    pub fn children_in(&self, range: &Range<usize>) -> impl Iterator<Item = &Self> + use<'_> {
        let (first, end) = (self.children.partition_point(|child| child.span.end <= range.start), range.end);
        self.children[first..].iter().take_while(move |child| child.start < end)
    }

    pub fn of_hcl(text: &str) -> Option<Self> {
        Some(Self::new(Way::Source, Kind::File, 0..text.len(), structures(&parser::parse_body(text).ok()?, text)?))
    }

    /// JSON is YAML too.
    pub fn of_data(text: &str) -> Option<Self> {
        let options = granit_parser::options! { emit_comments: false };
        let mut parser = Parser::new_from_str_with_options(text, options);
        loop {
            match next(&mut parser)? {
                (Event::StreamStart | Event::DocumentStart(..), _) => {}
                first => return data(&mut parser, first, Way::Source, 0),
            }
        }
    }
}

fn structures(body: &Body, text: &str) -> Option<Vec<Node>> {
    let each = body.iter().map(|structure| match structure {
        Structure::Attribute(it) => {
            Some(Node { start: it.key.span()?.start, ..expression(Way::Member(it.key.as_str().into()), &it.value)? })
        }
        Structure::Block(it) => {
            let heading = it.labels.last().map_or(it.ident.span(), Span::span)?.end;
            let span = heading + text[heading..].find('{')?..it.span()?.end;
            let node = Node::new(Way::Member(it.ident.as_str().into()), Kind::Block, span, structures(&it.body, text)?);
            Some(Node { start: it.ident.span()?.start, ..node })
        }
    });
    each.collect()
}

fn expression(way: Way, whole: &Expression) -> Option<Node> {
    let items = |all: &mut dyn Iterator<Item = &Expression>| {
        all.enumerate().map(|(at, item)| expression(Way::Item(at), item)).collect::<Option<Vec<_>>>()
    };
    let (kind, children) = match whole {
        Expression::Parenthesis(inner) => (Kind::Other, expression(Way::Source, inner.inner())?.children),
        Expression::StringTemplate(it) if let Some(Element::Interpolation(only)) = it.as_single_element() => {
            (Kind::Other, expression(Way::Source, &only.expr)?.children)
        }
        Expression::HeredocTemplate(_) => (Kind::Heredoc, Vec::new()),
        Expression::Array(all) => (Kind::List, items(&mut all.iter())?),
        Expression::FuncCall(call) => (Kind::Other, items(&mut call.args.iter())?),
        Expression::Object(members) => {
            let each = members.iter().map(|(key, value)| {
                let name = match key {
                    ObjectKey::Ident(name) => name.as_str(),
                    ObjectKey::Expression(key) => key.as_str().unwrap_or_default(),
                };
                Some(Node { start: key.span()?.start, ..expression(Way::Member(name.into()), value.expr())? })
            });
            (Kind::Map, each.collect::<Option<_>>()?)
        }
        Expression::Conditional(it) => {
            let sides = [(Way::Source, &it.cond_expr), (Way::Branch(true), &it.true_expr), (Way::Branch(false), &it.false_expr)];
            (Kind::Conditional, sides.into_iter().map(|(way, side)| expression(way, side)).collect::<Option<_>>()?)
        }
        Expression::Traversal(it) => (Kind::Other, vec![expression(Way::Source, &it.expr)?]),
        Expression::ForExpr(it) => (
            Kind::Other,
            vec![expression(Way::Source, &it.intro.collection_expr)?, expression(Way::Result, &it.value_expr)?],
        ),
        _ => (Kind::Other, Vec::new()),
    };
    Some(Node::new(way, kind, whole.span()?, children))
}

type Events<'t> = Parser<'t, StrInput<'t>>;

fn next<'t>(parser: &mut Events<'t>) -> Option<(Event<'t>, Range<usize>)> {
    let (event, span) = parser.next()?.ok()?;
    Some((event, span.start.byte_offset()?..span.end.byte_offset()?))
}

fn data<'t>(parser: &mut Events<'t>, (event, mut span): (Event<'t>, Range<usize>), way: Way, depth: usize) -> Option<Node> {
    let kind = match event {
        _ if depth > NESTING => return None,
        Event::MappingStart(StructureStyle::Flow, ..) => Kind::Map,
        Event::MappingStart(..) => Kind::IndentedMap,
        Event::SequenceStart(StructureStyle::Flow, ..) => Kind::List,
        Event::SequenceStart(..) => Kind::DashedList,
        Event::Scalar(_, ScalarStyle::Plain, ..) => return Some(Node::new(way, Kind::Bare, span, Vec::new())),
        Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..) => {
            return Some(Node::new(way, Kind::Heredoc, span, Vec::new()));
        }
        _ => return Some(Node::new(way, Kind::Other, span, Vec::new())),
    };
    let mut children: Vec<Node> = Vec::new();
    loop {
        let child = match next(parser)? {
            (Event::MappingEnd | Event::SequenceEnd, end) => {
                let is_flow = matches!(kind, Kind::Map | Kind::List);
                // What closes a flow takes the spaces and the comment after it.
                span.end = if is_flow { end.start + 1 } else { children.last()?.span.end };
                return Some(Node::new(way, kind, span, children));
            }
            item if matches!(kind, Kind::List | Kind::DashedList) => {
                data(parser, item, Way::Item(children.len()), depth + 1)?
            }
            (Event::Scalar(name, ..), key) => {
                let value = next(parser)?;
                Node { start: key.start, ..data(parser, value, Way::Member(name.as_ref().into()), depth + 1)? }
            }
            _ => return None,
        };
        children.push(child);
    }
}
