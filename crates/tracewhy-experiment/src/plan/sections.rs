//! The parts of a prompt.

/// The most words of a paragraph that name it.
const NAME_WORDS: usize = 4;

/// A part of a prompt, with the space that follows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Section {
    pub name: String,
    /// The heading's line, or the opening tag's.
    head: String,
    body: String,
    /// The closing tag, and space.
    tail: String,
}

impl Section {
    pub(crate) fn text(&self) -> String {
        self.with(&self.body)
    }

    /// With another body under the same heading.
    pub(crate) fn with(&self, body: &str) -> String {
        format!("{}{body}{}", self.head, self.tail)
    }
}

/// Splits at Markdown headings and at tags on lines of their own or, with neither, at empty lines.
/// Code fences and a template's blocks stay whole. The texts add up to the prompt.
pub(crate) fn split(prompt: &str) -> Vec<Section> {
    let marked = parts(prompt, false);
    let mut sections = if marked.iter().any(|it| !it.head.is_empty()) {
        marked
    } else {
        parts(prompt, true)
    };
    for at in 0..sections.len() {
        let section = &mut sections[at];
        if section.tail.is_empty() {
            section.tail = section.body.split_off(section.body.trim_end().len());
        }
        if section.name.is_empty() {
            let words = section
                .body
                .split(|c: char| !c.is_alphanumeric())
                .filter(|it| !it.is_empty());
            section.name = Vec::from_iter(words.take(NAME_WORDS)).join(" ");
        }
        let own = sections[at].name.clone();
        let names = [own.clone()]
            .into_iter()
            .chain((2..).map(|nth| format!("{own} {nth}")));
        let mut names = names.filter(|name| {
            !name.is_empty()
                && !sections[..at]
                    .iter()
                    .any(|it| it.name.eq_ignore_ascii_case(name))
        });
        sections[at].name = names.next().unwrap_or_default().trim().to_owned();
    }
    sections
}

fn parts(prompt: &str, by_paragraph: bool) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let (mut in_fence, mut blocks, mut closing, mut is_over) =
        (false, 0_usize, None::<String>, true);
    for line in prompt.split_inclusive('\n') {
        let (text, is_free) = (line.trim(), !in_fence && blocks == 0);
        in_fence ^= text.starts_with("```") || text.starts_with("~~~");
        blocks = depth(text, blocks);
        let opened = Some(text)
            .filter(|_| is_free && closing.is_none() && !by_paragraph)
            .and_then(|it| opening(it, prompt));
        let new = |name: &str, head: &str, body: &str| Section {
            name: name.into(),
            head: head.into(),
            body: body.into(),
            tail: String::new(),
        };
        match (sections.last_mut(), opened) {
            (_, Some((name, closed_by))) => {
                sections.push(new(name, line, ""));
                (closing, is_over) = (closed_by, false);
            }
            (Some(last), _) if closing.as_deref() == Some(text) => {
                last.tail = last.body.split_off(last.body.trim_end().len()) + line;
                (closing, is_over) = (None, true);
            }
            (Some(last), _) if text.is_empty() && !last.tail.is_empty() => last.tail += line,
            (Some(last), _) if text.is_empty() || !is_over => {
                last.body += line;
                is_over |= by_paragraph && is_free && text.is_empty();
                is_over &= !last.body.trim().is_empty();
            }
            _ => {
                sections.push(new("", "", line));
                is_over = false;
            }
        }
    }
    sections
}

/// The name of the section that a line starts, and the line that ends it, if it is a tag.
fn opening<'a>(line: &'a str, prompt: &str) -> Option<(&'a str, Option<String>)> {
    if let Some(title) = line.strip_prefix('#') {
        return title
            .trim_start_matches('#')
            .strip_prefix(' ')
            .map(|it| (it.trim(), None));
    }
    let name = line
        .strip_prefix('<')?
        .strip_suffix('>')?
        .split(' ')
        .next()?;
    let closing = format!("</{name}>");
    prompt
        .lines()
        .any(|it| it.trim() == closing)
        .then_some((name, Some(closing)))
}

/// How many of a template's blocks are open after this line.
fn depth(line: &str, mut open: usize) -> usize {
    for statement in line.split("{%").skip(1) {
        match statement
            .trim_start_matches(['-', '+', ' '])
            .split([' ', '%', '-'])
            .next()
        {
            Some("for" | "if" | "raw" | "with" | "filter") => open += 1,
            Some(word) if word.starts_with("end") => open = open.saturating_sub(1),
            _ => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn names(prompt: &str) -> Vec<String> {
        split(prompt).into_iter().map(|it| it.name).collect()
    }

    #[test]
    fn headings_tags_and_paragraphs_make_sections() {
        assert_eq!(
            names("Be kind.\n\n# Rules\nA\n\nB\n## Rules\n```\n# code\n```\n"),
            ["Be kind", "Rules", "Rules 2"]
        );
        assert_eq!(
            names("<role>\nA\n# in\n</role>\n\nThen this.\n<b>\n"),
            ["role", "Then this b"]
        );
        assert_eq!(
            names("\nOne two three four five.\n\n\n{% for a in b %}\n\nx\n{% endfor %}\n\nEnd"),
            ["One two three four", "for a in b", "End"]
        );
        assert_eq!(
            split("<a>\nold\n</a>\n\nrest")[0].with("new"),
            "<a>\nnew\n</a>\n\n"
        );
    }

    #[test]
    fn the_sections_of_any_prompt_add_up_to_it() {
        let pieces = [
            "# A\n",
            "\n",
            "<a>\n",
            "</a>\n",
            "```\n",
            "text ",
            "{% if a %}",
            "{% endif %}\n",
            "é\n",
            "  \n",
        ];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let prompt: String = (0..12)
                .map(|_| *pieces.choose(&mut random).unwrap())
                .collect();
            assert_eq!(
                split(&prompt).iter().map(Section::text).collect::<String>(),
                prompt
            );
        }
    }
}
