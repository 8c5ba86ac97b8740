//! A query's text to its syntax tree.

use sqlparser::ast::Statement;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

/// A chain of operators makes a tree as deep as it is long, and the tree is walked by recursion.
const MOST_TOKENS: usize = 5000;
/// The stack that a query of that length may need, with room to spare.
pub const STACK_BYTES: usize = 64 << 20;

/// `None` if it is not SQL of DuckDB's dialect, or is too long.
pub(super) fn statements(text: &str) -> Option<Vec<Statement>> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, text).tokenize().ok()?;
    tokens.retain(|it| !matches!(it, Token::Whitespace(_)));
    if tokens.is_empty() || tokens.len() > MOST_TOKENS {
        return None;
    }
    for place in bare_froms(&tokens).into_iter().rev() {
        tokens.splice(place..place, [Token::make_keyword("SELECT"), Token::Mul]);
    }
    let mut parser = Parser::new(&DuckDbDialect).with_tokens(tokens);
    parser.parse_statements().ok()
}

/// Where a query has `FROM` and no `SELECT`, in order. DuckDB takes that for `SELECT *`, and the
/// parser then refuses all other clauses.
fn bare_froms(tokens: &[Token]) -> Vec<usize> {
    #[derive(Clone, Copy)]
    enum Part {
        Start,
        With,
        From(usize),
        Other,
    }
    use Keyword as K;
    let (mut found, mut outer, mut part) = (Vec::new(), Vec::new(), Part::Start);
    for (place, token) in tokens.iter().chain([&Token::SemiColon]).enumerate() {
        let keyword = match token {
            Token::Word(word) => word.keyword,
            _ => K::NoKeyword,
        };
        let ends = matches!(token, Token::RParen | Token::SemiColon)
            || matches!(keyword, K::UNION | K::EXCEPT | K::INTERSECT);
        if let (true, Part::From(start)) = (ends, part) {
            found.push(start);
        }
        part = match (token, keyword, part) {
            (Token::LParen, ..) => {
                outer.push(if matches!(part, Part::Start) {
                    Part::Other
                } else {
                    part
                });
                Part::Start
            }
            (Token::RParen, ..) => outer.pop().unwrap_or(Part::Other),
            _ if ends => Part::Start,
            (_, K::SELECT, _) => Part::Other,
            (_, K::FROM, Part::Start | Part::With) => Part::From(place),
            (_, K::WITH, Part::Start) => Part::With,
            (_, K::ALL | K::DISTINCT | K::BY | K::NAME, _) => part,
            (.., Part::Start) => Part::Other,
            _ => part,
        };
    }
    found.sort_unstable();
    found
}
