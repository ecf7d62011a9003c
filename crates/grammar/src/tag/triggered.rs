//! The formats that leave free text when a trigger fires.

use serde_json::Value;

use super::fields::{self, Fields, Placed};
use super::{Begin, Compiler, Ends, Extent, Format, Tag};
use crate::builder::Builder;
use crate::error::{Failure, Fault};
use crate::expr::{ExprId, TokenName};
use crate::origin::{Place, Role};
use crate::scan::{Scan, TokenScan};
use crate::schema::Options;

/// Tags, and how many of them an output holds.
struct Calls<'a> {
    place: Place,
    tags: Vec<Tag<'a>>,
    at_least_one: bool,
    stop_after_first: bool,
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn triggered_tags(&mut self, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let mut excludes = fields.excludes(self.builder)?;
        let extent = Extent::free_text(&excludes);
        excludes.extend(&ends.texts);
        let calls = self.calls(fields)?;
        Ok(Format { expr: self.text_triggers(fields, &calls, excludes)?, extent })
    }

    /// The old form is `triggered_tags` whose contents are all JSON.
    pub(super) fn legacy(&mut self, fields: Fields<'a>) -> Result<ExprId, Failure> {
        let mut tags = Vec::new();
        for structure in fields.list(self.builder, "structures")? {
            let structure = Fields::of(self.builder, structure, "a structure")?;
            let (begin, begin_place) = structure.read(self.builder, "begin", "a string", Value::as_str)?;
            let (end, end_place) = structure.read(self.builder, "end", "a string", Value::as_str)?;
            let schema = structure.field(self.builder, "schema")?;
            let content = self.schema(schema, Options { embedded: true, ..Options::default() })?;
            let end = self.builder.literal(end, end_place.with(Role::End));
            tags.push(Tag { place: structure.place, begin: (Begin::Text(begin), begin_place), content, end });
        }
        let calls = Calls { place: fields.place, tags, at_least_one: false, stop_after_first: false };
        self.text_triggers(fields, &calls, Vec::new())
    }

    fn text_triggers(&mut self, fields: Fields<'a>, calls: &Calls<'a>, excludes: Vec<&str>) -> Result<ExprId, Failure> {
        let builder = &mut *self.builder;
        let triggers = read_triggers(builder, fields, "triggers", fields::text)?;
        let groups = calls.group(builder, &triggers, |trigger, begin| match begin {
            Begin::Text(text) => text.strip_prefix(trigger),
            Begin::Token(_) => None,
        })?;
        calls.write(builder, |builder| {
            let bodies = write_groups(builder, &triggers, groups)?;
            let triggers = triggers.iter().map(|(trigger, _)| trigger.as_bytes()).zip(bodies).collect();
            let scan = Scan { triggers, looping: !calls.stop_after_first, ..Scan::avoiding(excludes) };
            scan.write(builder, calls.place.with(Role::FreeText))
        })
    }

    pub(super) fn token_triggered_tags(&mut self, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let calls = self.calls(fields)?;
        let builder = &mut *self.builder;
        let triggers = read_triggers(builder, fields, "trigger_tokens", fields::token)?;
        let mut excludes = fields.exclude_tokens(builder)?;
        let extent = Extent::free_text(&excludes);
        excludes.extend(ends.token.clone());
        let groups = calls.group(builder, &triggers, |trigger, begin| {
            matches!(begin, Begin::Token(token) if token == trigger).then_some("")
        });
        let groups = groups.map_err(|error| {
            let begins = calls
                .tags
                .iter()
                .filter_map(|tag| if let Begin::Token(token) = &tag.begin.0 { Some(token) } else { None });
            let by_id: Vec<_> = begins
                .chain(triggers.iter().map(|(token, _)| token))
                .map(|token| matches!(token, TokenName::Id(_)))
                .collect();
            let mixed = by_id.contains(&true) && by_id.contains(&false);
            if mixed {
                builder.error(calls.place, Fault::not_modelled("a trigger named both by id and by text"))
            } else {
                error
            }
        })?;
        let expr = calls.write(builder, |builder| {
            let bodies = write_groups(builder, &triggers, groups)?;
            let triggers = triggers.iter().map(|(trigger, _)| trigger.clone()).zip(bodies).collect();
            let scan = TokenScan { triggers, excludes, looping: !calls.stop_after_first };
            Ok(scan.write(builder, calls.place.with(Role::FreeText)))
        })?;
        Ok(Format { expr, extent })
    }

    fn calls(&mut self, fields: Fields<'a>) -> Result<Calls<'a>, Failure> {
        let mut tags = Vec::new();
        for tag in fields.list(self.builder, "tags")? {
            tags.push(self.tag(tag)?);
        }
        let at_least_one = fields.flag(self.builder, "at_least_one")?.unwrap_or(false);
        let stop_after_first = fields.flag(self.builder, "stop_after_first")?.unwrap_or(false);
        Ok(Calls { place: fields.place, tags, at_least_one, stop_after_first })
    }

    /// Unlike `triggered_tags`, a dispatch does not exclude the end of the tag around it.
    pub(super) fn dispatch(&mut self, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let triggers = self.rules(fields, ends, |trigger| trigger.as_str().map(str::as_bytes))?;
        if triggers.iter().any(|(trigger, _)| trigger.is_empty()) {
            return Err(self.builder.error(fields.place, Fault::not_modelled("an empty trigger in `rules`")));
        }
        let looping = fields.flag(self.builder, "loop")?.unwrap_or(true);
        let scan = Scan { triggers, looping, ..Scan::avoiding(fields.excludes(self.builder)?) };
        let expr = scan.write(self.builder, fields.place.with(Role::FreeText))?;
        Ok(Format { expr, extent: Extent::free_text(&scan.excludes) })
    }

    pub(super) fn token_dispatch(&mut self, fields: Fields<'a>, ends: &Ends<'a>) -> Result<Format, Failure> {
        let triggers = self.rules(fields, ends, fields::token)?;
        let looping = fields.flag(self.builder, "loop")?.unwrap_or(true);
        let excludes = fields.exclude_tokens(self.builder)?;
        let extent = Extent::free_text(&excludes);
        let expr = TokenScan { triggers, excludes, looping }.write(self.builder, fields.place.with(Role::FreeText));
        Ok(Format { expr, extent })
    }

    fn rules<T>(
        &mut self,
        fields: Fields<'a>,
        ends: &Ends<'a>,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Vec<(T, ExprId)>, Failure> {
        let mut rules = Vec::new();
        for (rule, place) in fields.list(self.builder, "rules")? {
            let pair =
                rule.as_array().filter(|pair| pair.len() == 2).and_then(|pair| Some((read(&pair[0])?, &pair[1])));
            let complaint = "each of `rules` must be a pair of a trigger and a format";
            let (trigger, content) = pair.ok_or_else(|| self.builder.refuse(place, complaint))?;
            let [trigger_place, content_place] = [0, 1].map(|index| self.builder.places.index(place, index));
            let body = self.format((content, content_place), ends)?.expr;
            rules.push((trigger, self.builder.label(body, trigger_place.with(Role::Trigger))));
        }
        Ok(rules)
    }
}

/// For each trigger, its tags, each with what is left of its begin.
type Groups<'t, 'a> = Vec<Vec<(&'t Tag<'a>, &'a str)>>;

impl<'a> Calls<'a> {
    /// Gives each tag to the one trigger that starts it.
    fn group<T>(
        &self,
        builder: &mut Builder,
        triggers: &[Placed<T>],
        rest_after: impl Fn(&T, &Begin<'a>) -> Option<&'a str>,
    ) -> Result<Groups<'_, 'a>, Failure> {
        builder.spend(triggers.len().saturating_mul(self.tags.len()) / 64, self.place)?;
        let mut groups = vec![Vec::new(); triggers.len()];
        for tag in &self.tags {
            let (begin, place) = &tag.begin;
            let mut starting = triggers
                .iter()
                .enumerate()
                .filter_map(|(index, (trigger, _))| Some((index, rest_after(trigger, begin)?)));
            match (starting.next(), starting.next()) {
                (Some((index, rest)), None) => groups[index].push((tag, rest)),
                (None, _) => return Err(builder.refuse(*place, "`begin` starts with none of the triggers")),
                _ => return Err(builder.refuse(*place, "`begin` starts with more than one trigger")),
            }
        }
        Ok(groups)
    }

    /// With `at_least_one`, a tag comes first, before any free text.
    fn write(
        &self,
        builder: &mut Builder,
        scan: impl FnOnce(&mut Builder) -> Result<ExprId, Failure>,
    ) -> Result<ExprId, Failure> {
        if !self.at_least_one {
            return scan(builder);
        }
        let tags = self.tags.iter().map(|tag| tag.write(builder)).collect();
        let mut parts = vec![builder.either(tags)];
        if !self.stop_after_first {
            parts.push(scan(builder)?);
        }
        Ok(builder.sequence(parts, self.place.with(Role::Group)))
    }
}

fn read_triggers<'a, T>(
    builder: &mut Builder,
    fields: Fields<'a>,
    key: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Vec<Placed<T>>, Failure> {
    let triggers = fields.list(builder, key)?.into_iter().map(|(trigger, place)| match read(trigger) {
        Some(trigger) => Ok((trigger, place)),
        None => Err(builder.refuse(place, format!("this entry of `{key}` is empty or of the wrong type"))),
    });
    triggers.collect()
}

fn write_groups<T>(builder: &mut Builder, triggers: &[Placed<T>], groups: Groups) -> Result<Vec<ExprId>, Failure> {
    let bodies = triggers.iter().zip(groups).map(|(&(_, place), group)| {
        if group.is_empty() {
            return Err(builder.refuse(place, "no tag's `begin` starts with this trigger"));
        }
        let tags: Vec<_> = group.iter().map(|(tag, rest)| tag.write_rest(builder, rest)).collect();
        Ok(builder.choice(tags, place.with(Role::Trigger)))
    });
    bodies.collect()
}
