//! The one place where values become XML, so that every value is escaped.

use std::fmt::{self, Display};

use quick_xml::escape::escape;

pub struct Element {
    name: &'static str,
    attributes: String,
    content: String,
}

pub fn element(name: &'static str) -> Element {
    Element { name, attributes: String::new(), content: String::new() }
}

impl Element {
    pub fn attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes += &format!(" {name}=\"{}\"", escape(value.to_string()));
        self
    }

    pub fn optional_attribute(self, name: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.attribute(name, value),
            None => self,
        }
    }

    pub fn text(mut self, text: impl Display) -> Self {
        self.content += &escape(text.to_string());
        self
    }

    pub fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.content.extend(children.into_iter().map(|child| child.to_string()));
        self
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, attributes, content } = self;
        if content.is_empty() {
            return write!(out, "<{name}{attributes}/>");
        }
        write!(out, "<{name}{attributes}>{content}</{name}>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_text() {
        let xml = element("a").attribute("b", "\"/><c d='").text("</a>&").to_string();
        assert_eq!(xml, "<a b=\"&quot;/&gt;&lt;c d=&apos;\">&lt;/a&gt;&amp;</a>");
    }
}
