//! Links within the repository.

use std::path::Path;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{Page, assert_none, root};

fn links(page: &Page) -> impl Iterator<Item = (String, usize)> {
    page.events().filter_map(|(event, offset)| match event {
        Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains("://") => Some((dest_url.into_string(), offset)),
        _ => None,
    })
}

/// Those of its headings, as GitHub spells them.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for (event, _) in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text += &part.to_lowercase(),
            Event::End(TagEnd::Heading(_)) => {
                anchors.push(text.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""));
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone().into() } else { Path::new(&page.path).with_file_name(file) };
    root().join(&path).exists()
        && (anchor.is_empty() || anchors(&Page::read(path.to_str().unwrap())).iter().any(|own| own == anchor))
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let others =
        ["benches", "java", "tests", "tests/conformance", "tests/flink"].map(|folder| format!("{folder}/README.md"));
    let mut pages = Page::all();
    pages.extend(others.iter().map(|path| Page::read(path)).chain([Page::read("tests/conformance/semantics.md")]));
    assert_none(pages.iter().flat_map(|page| {
        let broken = links(page).filter(|(link, _)| !resolves(page, link));
        broken.map(|(link, offset)| format!("{}: {link} leads nowhere", page.place(offset)))
    }));
}

#[test]
fn the_readme_links_to_every_page() {
    let linked: Vec<_> = links(&Page::read("README.md")).map(|(link, _)| link).collect();
    let unlisted = Page::all().into_iter().filter(|page| page.path != "README.md" && !linked.contains(&page.path));
    assert_none(unlisted.map(|page| format!("README.md has no link to {}", page.path)));
}
