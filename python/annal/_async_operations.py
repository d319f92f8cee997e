"""Every operation, as a method."""
# `generate.py` writes this file.

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from os import PathLike
from typing import Any, Literal

from . import results
from ._handle import File, Handle


class AsyncOperations(Handle):
    async def list_calls(
        self,
        *,
        all_projects: bool | None = None,
        cursor: str | None = None,
        from_date: datetime | date | str | None = None,
        limit: int | None = None,
        model: str | None = None,
        receipt: str | None = None,
        session: str | None = None,
        status: Literal[
            "completed", "failed", "cancelled", "broken", "refused", "running", "interrupted"
        ]
        | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.CallPage:
        """List the calls to models, newest first.

        Args:
            all_projects: Those of every project. Refused to a caller that is bound to one.
            cursor: The `next_cursor` of the page before.
            from_date: Only those made at or after this time.
            limit: The size of the page. Defaults to 100.
            model: Only those to this model.
            receipt: Only those that sent the context of this receipt.
            session: Only those of this session.
            status: Only those that stand so.
            to_date: Only those made at or before this time.
        """
        return await self._call_async(
            "list_calls",
            "GET /v1/calls",
            results.CallPage,
            {
                "all_projects": all_projects,
                "cursor": cursor,
                "from_date": from_date,
                "limit": limit,
                "model": model,
                "receipt": receipt,
                "session": session,
                "status": status,
                "to_date": to_date,
            },
        )

    async def record_call(
        self,
        *,
        latency_ms: int | None = None,
        model: str | None = None,
        no_append: bool | None = None,
        parameters: Any = None,
        provider: str | None = None,
        receipt: str,
        reply: Any,
    ) -> results.Call:
        """Record what a model answered to a built context.

        Args:
            latency_ms: How long the reply took.
            model: Defaults to the `model` of the parameters, or else of the reply.
            no_append: Leave the receipt's session as it is. Otherwise the reply is appended,
                unless the session has gone on.
            parameters: The request's other fields, such as `temperature`.
            provider: The provider in `config.toml` whose prices apply.
            receipt: The receipt of the context that was sent.
            reply: The provider's whole reply, with its `usage`, or its error. A single message
                will do too.
        """
        return await self._call_async(
            "record_call",
            "POST /v1/calls",
            results.Call,
            {
                "latency_ms": latency_ms,
                "model": model,
                "no_append": no_append,
                "parameters": parameters,
                "provider": provider,
                "receipt": receipt,
                "reply": reply,
            },
        )

    async def show_call(self, id: str) -> results.CallDetail:
        """Get what a model was sent, and what it answered.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "show_call", "GET /v1/calls/{id}", results.CallDetail, {"id": id}
        )

    async def erase_call(self, id: str) -> results.Erased:
        """Erase a call's parameters and its reply.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "erase_call", "POST /v1/calls/{id}/erase", results.Erased, {"id": id}
        )

    async def get_head(self) -> results.ChainHead:
        """Get the head of the chain."""
        return await self._call_async("get_head", "GET /v1/chain", results.ChainHead, {})

    async def verify(self, *, head: str | None = None) -> results.Verification:
        """Check the file, every link of the chain and every payload.

        Args:
            head: An earlier head, as `POSITION:HASH`, to detect a log that was cut or
                rewritten.
        """
        return await self._call_async(
            "verify", "GET /v1/chain/verification", results.Verification, {"head": head}
        )

    async def search_code(
        self,
        query: str | None = None,
        *,
        limit: int | None = None,
        literal: str | None = None,
        no_tests: bool | None = None,
        paths: Sequence[str | PathLike[str]] | None = None,
    ) -> results.CodeResults:
        """Find the lines of the workspace's files that answer a query.

        Args:
            limit: The most results, up to 200. Defaults to 10.
            literal: Only lines around exactly this text. The query may then be empty.
            no_tests: Leave tests out.
            paths: Only in these files and folders.
            query: A question, a name, a path, an error message or a stack trace.
        """
        return await self._call_async(
            "search_code",
            "GET /v1/code",
            results.CodeResults,
            {
                "limit": limit,
                "literal": literal,
                "no_tests": no_tests,
                "paths": paths,
                "query": query,
            },
        )

    async def list_commands(
        self,
        *,
        active: bool | None = None,
        all_projects: bool | None = None,
        limit: int | None = None,
        session: str | None = None,
        tool: str | None = None,
    ) -> results.PatternPage:
        """List patterns.

        Args:
            active: Only the active ones, or only the others.
            all_projects: List every project's.
            limit: The most patterns. Defaults to all.
            session: Leave out those that are bound to any other session.
            tool: Only those for this tool.
        """
        return await self._call_async(
            "list_commands",
            "GET /v1/commands",
            results.PatternPage,
            {
                "active": active,
                "all_projects": all_projects,
                "limit": limit,
                "session": session,
                "tool": tool,
            },
        )

    async def add_command(
        self,
        *,
        active: bool | None = None,
        allow_secrets: bool | None = None,
        confidence: float | None = None,
        examples: Sequence[str] | None = None,
        group: str | None = None,
        id: str | None = None,
        origin: str | None = None,
        parameters: Any = None,
        runtime: bool | None = None,
        session: str | None = None,
        tool: str,
        trigger: str,
        version: str | None = None,
    ) -> results.SavedPattern:
        """Add a pattern.

        Args:
            active: Whether it takes part in matching. Defaults to true.
            allow_secrets: Store it even if it holds what looks like a credential.
            confidence: From 0 to 1: where learning starts. Defaults to 0.8.
            examples: Requests that it should match. Each that it does not is a warning.
            group: A name that it shares with related patterns.
            id: Defaults to a generated one.
            origin: Where it came from. Defaults to `user`.
            parameters: An object whose strings may hold `${slot}`. By default each slot is a
                parameter.
            runtime: Keeps it in this engine's memory only, until it is persisted.
            session: Binds it to this session, which must exist.
            tool: The tool's name. It need not be registered.
            trigger: Words, `*` wildcards and slots, as in `show the last {count:integer}
                commits`.
            version: The caller's own version for it.
        """
        return await self._call_async(
            "add_command",
            "POST /v1/commands",
            results.SavedPattern,
            {
                "active": active,
                "allow_secrets": allow_secrets,
                "confidence": confidence,
                "examples": examples,
                "group": group,
                "id": id,
                "origin": origin,
                "parameters": parameters,
                "runtime": runtime,
                "session": session,
                "tool": tool,
                "trigger": trigger,
                "version": version,
            },
        )

    async def ensure_command(
        self,
        *,
        active: bool | None = None,
        allow_secrets: bool | None = None,
        confidence: float | None = None,
        examples: Sequence[str] | None = None,
        group: str | None = None,
        id: str | None = None,
        origin: str | None = None,
        parameters: Any = None,
        runtime: bool | None = None,
        session: str | None = None,
        tool: str,
        trigger: str,
        version: str | None = None,
    ) -> results.SavedPattern:
        """Add a pattern, or bring it up to date.

        Args:
            active: Whether it takes part in matching. Defaults to true.
            allow_secrets: Store it even if it holds what looks like a credential.
            confidence: From 0 to 1: where learning starts. Defaults to 0.8.
            examples: Requests that it should match. Each that it does not is a warning.
            group: A name that it shares with related patterns.
            id: Defaults to a generated one.
            origin: Where it came from. Defaults to `user`.
            parameters: An object whose strings may hold `${slot}`. By default each slot is a
                parameter.
            runtime: Keeps it in this engine's memory only, until it is persisted.
            session: Binds it to this session, which must exist.
            tool: The tool's name. It need not be registered.
            trigger: Words, `*` wildcards and slots, as in `show the last {count:integer}
                commits`.
            version: The caller's own version for it.
        """
        return await self._call_async(
            "ensure_command",
            "PUT /v1/commands",
            results.SavedPattern,
            {
                "active": active,
                "allow_secrets": allow_secrets,
                "confidence": confidence,
                "examples": examples,
                "group": group,
                "id": id,
                "origin": origin,
                "parameters": parameters,
                "runtime": runtime,
                "session": session,
                "tool": tool,
                "trigger": trigger,
                "version": version,
            },
        )

    async def remove_command(self, id: str) -> results.Pattern:
        """Remove a pattern.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "remove_command", "DELETE /v1/commands/{id}", results.Pattern, {"id": id}
        )

    async def get_command(self, id: str) -> results.Pattern:
        """Get a pattern.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_command", "GET /v1/commands/{id}", results.Pattern, {"id": id}
        )

    async def update_command(
        self,
        id: str,
        *,
        active: bool | None = None,
        allow_secrets: bool | None = None,
        confidence: float | None = None,
        examples: Sequence[str] | None = None,
        if_revision: int | None = None,
        parameters: Any = None,
        tool: str | None = None,
        trigger: str | None = None,
    ) -> results.SavedPattern:
        """Change a pattern, keeping what it has learned.

        Args:
            id: The pattern's id.
            active: Whether it takes part in matching.
            allow_secrets: Store it even if it holds what looks like a credential.
            confidence: A new declared confidence.
            examples: New examples, in place of the old.
            if_revision: Refuse unless the pattern is at this revision.
            parameters: New templates for all the parameters. JSON's `null` makes each slot a
                parameter again.
            tool: Another tool.
            trigger: A new trigger.
        """
        return await self._call_async(
            "update_command",
            "PATCH /v1/commands/{id}",
            results.SavedPattern,
            {
                "id": id,
                "active": active,
                "allow_secrets": allow_secrets,
                "confidence": confidence,
                "examples": examples,
                "if_revision": if_revision,
                "parameters": parameters,
                "tool": tool,
                "trigger": trigger,
            },
        )

    async def erase_command(self, id: str) -> results.Erased:
        """Erase every revision of a pattern.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "erase_command", "POST /v1/commands/{id}/erase", results.Erased, {"id": id}
        )

    async def record_outcome(
        self, id: str, success: bool, *, latency_ms: int | None = None
    ) -> results.Pattern:
        """Record how a proposed call went.

        Args:
            id: The pattern's id.
            latency_ms: How long it took.
            success: Whether the call did what was wanted.
        """
        return await self._call_async(
            "record_outcome",
            "POST /v1/commands/{id}/outcomes",
            results.Pattern,
            {"id": id, "latency_ms": latency_ms, "success": success},
        )

    async def persist_command(self, id: str) -> results.Pattern:
        """Store a runtime pattern.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "persist_command", "POST /v1/commands/{id}/persist", results.Pattern, {"id": id}
        )

    async def build_context(
        self,
        query: str | None = None,
        *,
        agent: str | None = None,
        allow_tools: Sequence[str] | None = None,
        budget: int | None = None,
        dry_run: bool | None = None,
        form: Literal["text", "openai", "responses", "anthropic"] | None = None,
        goals_every: int | None = None,
        if_revision: int | None = None,
        matches_only: bool | None = None,
        no_code: bool | None = None,
        paths: Sequence[str | PathLike[str]] | None = None,
        repo: str | None = None,
        say_mask: bool | None = None,
        scan: bool | None = None,
        session: str | None = None,
        summary_writer: str | None = None,
        task: str | None = None,
        threshold: float | None = None,
        tree: Mapping[str, Any] | None = None,
    ) -> results.Context:
        """Build what a model should see, and log its receipt.

        Args:
            agent: Brings in this agent's memories.
            allow_tools: For this request, the only tools that may be called: names, or prefixes
                that end in `*`. Defaults to the session's mask.
            budget: The most tokens. Defaults to 8,000.
            dry_run: Log no receipt. A caller that may only read can do this.
            form: The shape of the result.
            goals_every: The goals are said again once they are more than this many entries
                behind. Defaults to 20. With 0 they are always last, and no request
                extends the one before.
            if_revision: Refuse unless the session is at this revision.
            matches_only: With a query, leave spare room empty instead of giving it to memories
                that do not match.
            no_code: Serve no lines of files. A query then finds outlines instead.
            paths: Files and folders of the workspace to put first, with their frames. A file
                may end in `:LINE`.
            query: What the context is wanted for.
            repo: Leaves out memories that name another repo.
            say_mask: Also say the mask in the conversation, for servers that ignore
                `allowed_tools` in `tool_choice`.
            scan: First scan the workspace and outline what has changed, and index every file
                however long that takes. With a query, a workspace of over 1,000
                files is not outlined. A dry run does this too.
            session: The session whose window to include.
            summary_writer: The writer that summarises, through the queue, what a compaction
                archives.
            task: Brings in this task's memories.
            threshold: The least confidence of a memory. Defaults to 0.3.
            tree: Include the session's context tree. Each line is added once per window, when
                it is new.
        """
        return await self._call_async(
            "build_context",
            "POST /v1/contexts",
            results.Context,
            {
                "agent": agent,
                "allow_tools": allow_tools,
                "budget": budget,
                "dry_run": dry_run,
                "form": form,
                "goals_every": goals_every,
                "if_revision": if_revision,
                "matches_only": matches_only,
                "no_code": no_code,
                "paths": paths,
                "query": query,
                "repo": repo,
                "say_mask": say_mask,
                "scan": scan,
                "session": session,
                "summary_writer": summary_writer,
                "task": task,
                "threshold": threshold,
                "tree": tree,
            },
        )

    async def doctor(self) -> results.Diagnosis:
        """Look for what goes wrong around the store, and say what to do."""
        return await self._call_async("doctor", "GET /v1/doctor", results.Diagnosis, {})

    async def list_elements(
        self,
        *,
        agent_id: str | None = None,
        all_projects: bool | None = None,
        author: str | None = None,
        cursor: str | None = None,
        from_date: datetime | date | str | None = None,
        is_active: bool | None = None,
        key: str | None = None,
        kind: str | None = None,
        learned_from: str | None = None,
        limit: int | None = None,
        path: str | None = None,
        repo_id: str | None = None,
        scope: Literal["global", "project", "repo", "task", "agent"] | None = None,
        shared: bool | None = None,
        source: str | None = None,
        statuses: Sequence[Literal["current", "expired", "superseded", "forgotten"]] | None = None,
        tags: Sequence[str] | None = None,
        task_id: str | None = None,
        to_date: datetime | date | str | None = None,
        type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"] | None = None,
    ) -> results.ElementPage:
        """List elements, newest first.

        Args:
            agent_id: Only memories that name this agent.
            all_projects: List every project's elements. Refused to a caller that is bound to
                one.
            author: Only this author's.
            cursor: The `next_cursor` of the page before.
            from_date: Only those made at or after this time.
            is_active: Only active, or only inactive ones.
            key: Only memories with this key.
            kind: Only memories of this kind.
            learned_from: Only memories that were learned from this session.
            limit: The size of the page. Defaults to 50.
            path: Only memories about exactly this file or folder.
            repo_id: Only memories that name this repo.
            scope: Only memories of this scope.
            shared: Only memories that are shared with the team.
            source: Only memories from this source.
            statuses: Only these statuses. Defaults to current ones.
            tags: Only those with all of these tags.
            task_id: Only memories that name this task.
            to_date: Only those made at or before this time.
            type: Only this type.
        """
        return await self._call_async(
            "list_elements",
            "GET /v1/elements",
            results.ElementPage,
            {
                "agent_id": agent_id,
                "all_projects": all_projects,
                "author": author,
                "cursor": cursor,
                "from_date": from_date,
                "is_active": is_active,
                "key": key,
                "kind": kind,
                "learned_from": learned_from,
                "limit": limit,
                "path": path,
                "repo_id": repo_id,
                "scope": scope,
                "shared": shared,
                "source": source,
                "statuses": statuses,
                "tags": tags,
                "task_id": task_id,
                "to_date": to_date,
                "type": type,
            },
        )

    async def add_element(
        self,
        type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"],
        *,
        agent_id: str | None = None,
        allow_secrets: bool | None = None,
        author: str | None = None,
        branch: str | None = None,
        confidence: float | None = None,
        content: str | None = None,
        created_at: datetime | date | str | None = None,
        data: Any = None,
        description: str | None = None,
        details: str | None = None,
        expires_at: datetime | date | str | None = None,
        id: str | None = None,
        if_revision: int | None = None,
        is_active: bool | None = None,
        key: str | None = None,
        kind: str | None = None,
        links: Sequence[Mapping[str, Any]] | None = None,
        metadata: Mapping[str, Any] | None = None,
        name: str | None = None,
        paths: Sequence[str | PathLike[str]] | None = None,
        project_id: str | None = None,
        related_to: Sequence[str] | None = None,
        repo_id: str | None = None,
        scope: Literal["global", "project", "repo", "task", "agent"] | None = None,
        search_index: Sequence[str] | None = None,
        source: str | None = None,
        supersedes: str | None = None,
        tags: Sequence[str] | None = None,
        task_id: str | None = None,
        updated_at: datetime | date | str | None = None,
        version: str | None = None,
    ) -> results.Element:
        """Add one.

        Args:
            agent_id: A memory that names an agent is served to that agent only.
            allow_secrets: Store it even if it holds what looks like a credential.
            author: Who wrote it. Defaults to the caller's name.
            branch: The git branch that a memory is labelled with. Defaults to the workspace's,
                unless that is the main one.
            confidence: From 0 to 1. Defaults to 1.
            content: Its text. Required for a memory.
            created_at: When it was made. Defaults to now.
            data: Fields that are specific to its type.
            description: What it is for.
            details: More about a memory, served after its content.
            expires_at: The time from which a memory is no longer served.
            id: Any text, unique within the project. Generated when absent.
            if_revision: Refuse unless the id is at this revision. 0 means that it must be
                unused.
            is_active: An inactive element is listed but never served. Defaults to active.
            key: A memory supersedes the one with the same key, scope and owners.
            kind: Any word for what sort of memory it is. Defaults to `fact`.
            links: Links of any type that it declares.
            metadata: Free metadata. `related_to` is a comma list of the ids that it relates to.
            name: Its name. A memory's defaults to the start of its content.
            paths: The files and folders that a memory is about, relative to the workspace's
                root. A context for one of them has it.
            project_id: Its project, if not the one that the engine handle is in.
            related_to: Ids to add to `metadata.related_to`.
            repo_id: A memory that names a repo is left out of requests that name another.
            scope: Whom a memory is served to. Defaults to its task if it names one, else to its
                project if there is one, else to everyone.
            search_index: Further words that a search should find it by.
            source: The conversation or document that a memory came from.
            supersedes: The id of a memory of the same project that this one replaces.
            tags: Labels to filter by.
            task_id: The task that a memory of scope `task` is served to.
            type: What it is.
            updated_at: When it last changed. Defaults to when it was made.
            version: The caller's own version label.
        """
        return await self._call_async(
            "add_element",
            "POST /v1/elements",
            results.Element,
            {
                "agent_id": agent_id,
                "allow_secrets": allow_secrets,
                "author": author,
                "branch": branch,
                "confidence": confidence,
                "content": content,
                "created_at": created_at,
                "data": data,
                "description": description,
                "details": details,
                "expires_at": expires_at,
                "id": id,
                "if_revision": if_revision,
                "is_active": is_active,
                "key": key,
                "kind": kind,
                "links": links,
                "metadata": metadata,
                "name": name,
                "paths": paths,
                "project_id": project_id,
                "related_to": related_to,
                "repo_id": repo_id,
                "scope": scope,
                "search_index": search_index,
                "source": source,
                "supersedes": supersedes,
                "tags": tags,
                "task_id": task_id,
                "type": type,
                "updated_at": updated_at,
                "version": version,
            },
        )

    async def remove_element(
        self,
        id: str,
        *,
        erase: bool | None = None,
        if_revision: int | None = None,
        type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"] | None = None,
    ) -> results.Removed:
        """Stop serving it, and keep its history unless it is erased.

        Args:
            erase: Also drop the text of all its revisions from the log, for good.
            id: The element to forget.
            if_revision: Refuse unless the element is at this revision.
            type: Refuse an element of another type.
        """
        return await self._call_async(
            "remove_element",
            "DELETE /v1/elements/{id}",
            results.Removed,
            {"erase": erase, "id": id, "if_revision": if_revision, "type": type},
        )

    async def get_element(self, id: str) -> results.Element:
        """Get one.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_element", "GET /v1/elements/{id}", results.Element, {"id": id}
        )

    async def update_element(
        self,
        id: str,
        *,
        add_tags: Sequence[str] | None = None,
        allow_secrets: bool | None = None,
        author: str | None = None,
        branch: str | None = None,
        confidence: float | None = None,
        content: str | None = None,
        data: Any = None,
        description: str | None = None,
        details: str | None = None,
        expires_at: datetime | date | str | None = None,
        if_revision: int | None = None,
        is_active: bool | None = None,
        key: str | None = None,
        kind: str | None = None,
        links: Sequence[Mapping[str, Any]] | None = None,
        metadata_add: Sequence[Sequence[Any]] | None = None,
        metadata_remove: Sequence[str] | None = None,
        metadata_set: Mapping[str, Any] | None = None,
        name: str | None = None,
        never_expires: bool | None = None,
        paths: Sequence[str | PathLike[str]] | None = None,
        related_to: Sequence[str] | None = None,
        remove_tags: Sequence[str] | None = None,
        search_index: Sequence[str] | None = None,
        source: str | None = None,
        tags: Sequence[str] | None = None,
        type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"] | None = None,
        version: str | None = None,
    ) -> results.Element:
        """Make a new revision.

        Args:
            id: The element to change.
            add_tags: Tags to add.
            allow_secrets: Store it even if the new text holds what looks like a credential.
            author: The new author.
            branch: A memory's new branch. Empty removes the label.
            confidence: A memory's new confidence.
            content: The new text.
            data: Replaces the type-specific fields.
            description: The new description.
            details: A memory's new details.
            expires_at: A memory's new expiry.
            if_revision: Refuse unless the element is at this revision.
            is_active: Switches it on or off.
            key: A memory's new key, which supersedes the memory that holds it. Empty removes
                the key.
            kind: A memory's new kind.
            links: Replaces the declared links, apart from those of `metadata.related_to`.
            metadata_add: Items to add to the comma lists under these metadata keys.
            metadata_remove: Metadata keys to remove.
            metadata_set: Metadata to set.
            name: The new name.
            never_expires: Removes a memory's expiry.
            paths: Replaces the files and folders that a memory is about.
            related_to: Ids to add to `metadata.related_to`.
            remove_tags: Tags to take off.
            search_index: Replaces the further search words.
            source: A memory's new source. Empty removes it.
            tags: Replaces all tags.
            type: Refuse an element of another type.
            version: The new version label.
        """
        return await self._call_async(
            "update_element",
            "PATCH /v1/elements/{id}",
            results.Element,
            {
                "id": id,
                "add_tags": add_tags,
                "allow_secrets": allow_secrets,
                "author": author,
                "branch": branch,
                "confidence": confidence,
                "content": content,
                "data": data,
                "description": description,
                "details": details,
                "expires_at": expires_at,
                "if_revision": if_revision,
                "is_active": is_active,
                "key": key,
                "kind": kind,
                "links": links,
                "metadata_add": metadata_add,
                "metadata_remove": metadata_remove,
                "metadata_set": metadata_set,
                "name": name,
                "never_expires": never_expires,
                "paths": paths,
                "related_to": related_to,
                "remove_tags": remove_tags,
                "search_index": search_index,
                "source": source,
                "tags": tags,
                "type": type,
                "version": version,
            },
        )

    async def get_element_history(self, id: str) -> results.History:
        """Get every revision.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_element_history", "GET /v1/elements/{id}/history", results.History, {"id": id}
        )

    async def get_element_links(self, id: str) -> results.ElementLinks:
        """Get the links from it and to it.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_element_links", "GET /v1/elements/{id}/links", results.ElementLinks, {"id": id}
        )

    async def find_related_memories(
        self,
        id: str,
        *,
        author: str | None = None,
        cursor: str | None = None,
        exclude_tags: Sequence[str] | None = None,
        from_date: str | None = None,
        include_tags: Sequence[str] | None = None,
        limit: int | None = None,
        sort_by: Literal["created_at", "updated_at", "name"] | None = None,
        sort_order: Literal["asc", "desc"] | None = None,
        to_date: str | None = None,
    ) -> results.RelatedMemories:
        """Find the memories that link to an element.

        Args:
            author: Only this author's.
            cursor: The `next_cursor` of the page before.
            exclude_tags: None with any of these tags.
            from_date: Only those made on or after this UTC day, as `YYYY-MM-DD`.
            id: The id of an element of any type.
            include_tags: Only those with all of these tags.
            limit: The size of the page. Defaults to 50.
            sort_by: Defaults to when they last changed. Ties are in the order of their ids.
            sort_order: Defaults to descending.
            to_date: Only those made on or before this UTC day.
        """
        return await self._call_async(
            "find_related_memories",
            "GET /v1/elements/{id}/memories",
            results.RelatedMemories,
            {
                "author": author,
                "cursor": cursor,
                "exclude_tags": exclude_tags,
                "from_date": from_date,
                "id": id,
                "include_tags": include_tags,
                "limit": limit,
                "sort_by": sort_by,
                "sort_order": sort_order,
                "to_date": to_date,
            },
        )

    async def list_frames(
        self,
        *,
        cursor: str | None = None,
        frame_type: str | None = None,
        heads_only: bool | None = None,
        limit: int | None = None,
        under: str | None = None,
        writer: str | None = None,
    ) -> results.FramePage:
        """List frames, by path.

        Args:
            cursor: The `next_cursor` of the page before.
            frame_type: Only those of this type.
            heads_only: Only heads.
            limit: A page ends with the path at which it reaches this many. Defaults to 100.
            under: Only those at or under this path.
            writer: Only this writer's.
        """
        return await self._call_async(
            "list_frames",
            "GET /v1/frames",
            results.FramePage,
            {
                "cursor": cursor,
                "frame_type": frame_type,
                "heads_only": heads_only,
                "limit": limit,
                "under": under,
                "writer": writer,
            },
        )

    async def put_frame(
        self,
        content: str,
        *,
        allow_secrets: bool | None = None,
        frame_type: str | None = None,
        node: str | None = None,
        path: str | None = None,
        writer: str | None = None,
    ) -> results.Frame:
        """Store a note on a file or a folder.

        Args:
            allow_secrets: Store it even if it holds what looks like a credential.
            content: The note.
            frame_type: Defaults to `context-WRITER`.
            node: Or its NodeID.
            path: A file or a folder, relative to the workspace's root. Defaults to the root.
            writer: Who wrote it. Defaults to the caller's name.
        """
        return await self._call_async(
            "put_frame",
            "POST /v1/frames",
            results.Frame,
            {
                "allow_secrets": allow_secrets,
                "content": content,
                "frame_type": frame_type,
                "node": node,
                "path": path,
                "writer": writer,
            },
        )

    async def diff_frames(
        self,
        *,
        frame_type: str | None = None,
        from_: str | None = None,
        node: str | None = None,
        path: str | None = None,
        to: str | None = None,
    ) -> results.FrameDiff:
        """Compare two frames: by default the newest two.

        Args:
            frame_type: Only frames of this type.
            from_: The id of the older one. Defaults to the one of the same type before `to`.
            node: Or its NodeID.
            path: A file or a folder, relative to the workspace's root. Defaults to the root.
            to: The id of the newer one. Defaults to the newest.
        """
        return await self._call_async(
            "diff_frames",
            "GET /v1/frames/diff",
            results.FrameDiff,
            {"frame_type": frame_type, "from": from_, "node": node, "path": path, "to": to},
        )

    async def generate_frames(
        self,
        *,
        background: bool | None = None,
        dry_run: bool | None = None,
        force: bool | None = None,
        frame_type: str | None = None,
        node: str | None = None,
        path: str | None = None,
        priority: Literal["low", "normal", "high", "urgent"] | None = None,
        skip_failed: bool | None = None,
        writer: str | None = None,
    ) -> results.Generated:
        """Generate the frames that a file or a folder lacks.

        Args:
            background: Only queue the jobs, and do not wait for them.
            dry_run: Only say which calls would be made.
            force: Generate the target even if it has a head. What is in a folder is not forced.
            frame_type: Defaults to `context-WRITER`.
            node: Or its NodeID.
            path: A file or a folder, relative to the workspace's root. Defaults to the root.
            priority: Defaults to urgent in the background, and otherwise to high.
            skip_failed: Leave jobs that have failed or were cancelled as they are. Otherwise
                they start afresh.
            writer: Defaults to the one that is configured, or to `outline` if none is.
        """
        return await self._call_async(
            "generate_frames",
            "POST /v1/frames/generate",
            results.Generated,
            {
                "background": background,
                "dry_run": dry_run,
                "force": force,
                "frame_type": frame_type,
                "node": node,
                "path": path,
                "priority": priority,
                "skip_failed": skip_failed,
                "writer": writer,
            },
        )

    async def get_frames(
        self,
        *,
        frame_type: str | None = None,
        max_frames: int | None = None,
        node: str | None = None,
        ordering: Literal["recency", "deterministic"] | None = None,
        path: str | None = None,
        writer: str | None = None,
    ) -> results.NodeFrames:
        """Get the frames of a file or a folder.

        Args:
            frame_type: Only those of this type.
            max_frames: The most frames. Defaults to 10.
            node: Or its NodeID.
            ordering: Their order.
            path: A file or a folder, relative to the workspace's root. Defaults to the root.
            writer: Only this writer's.
        """
        return await self._call_async(
            "get_frames",
            "GET /v1/frames/history",
            results.NodeFrames,
            {
                "frame_type": frame_type,
                "max_frames": max_frames,
                "node": node,
                "ordering": ordering,
                "path": path,
                "writer": writer,
            },
        )

    async def confirm_frame(self, id: str) -> results.Frame:
        """Say that a note is still true of its file.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "confirm_frame", "POST /v1/frames/{id}/confirm", results.Frame, {"id": id}
        )

    async def erase_frame(self, id: str) -> results.Erased:
        """Erase a frame or an excerpt.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "erase_frame", "POST /v1/frames/{id}/erase", results.Erased, {"id": id}
        )

    async def retract_frame(self, id: str) -> results.Retracted:
        """Stop serving a frame that is wrong.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "retract_frame", "POST /v1/frames/{id}/retract", results.Retracted, {"id": id}
        )

    async def share_frame(self, id: str) -> results.SharedFile:
        """Write a note to a file in the repository.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "share_frame", "POST /v1/frames/{id}/share", results.SharedFile, {"id": id}
        )

    async def unshare_frame(self, id: str) -> results.SharedFile:
        """Delete a note's file.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "unshare_frame", "POST /v1/frames/{id}/unshare", results.SharedFile, {"id": id}
        )

    async def get_graph(self) -> results.Graph:
        """Get all nodes and links."""
        return await self._call_async("get_graph", "GET /v1/graph", results.Graph, {})

    async def check_graph(self) -> results.GraphCheck:
        """List dangling links and depends_on cycles."""
        return await self._call_async("check_graph", "GET /v1/graph/check", results.GraphCheck, {})

    async def clean_graph(self) -> results.Cleaned:
        """Remove dangling links."""
        return await self._call_async("clean_graph", "POST /v1/graph/clean", results.Cleaned, {})

    async def draw_graph(
        self, *, format: Literal["dot", "mermaid"] | None = None
    ) -> results.Drawing:
        """Draw the graph.

        Args:
            format: The drawing's language.
        """
        return await self._call_async(
            "draw_graph", "GET /v1/graph/drawing", results.Drawing, {"format": format}
        )

    async def infer_links(self, *, min_strength: float | None = None) -> results.Inference:
        """Write the proposed links.

        Args:
            min_strength: 0.9 for an id such as `db-main`, 0.7 for a name of several words, 0.5
                for a plain word.
        """
        return await self._call_async(
            "infer_links", "POST /v1/graph/infer", results.Inference, {"min_strength": min_strength}
        )

    async def propose_links(self, *, min_strength: float | None = None) -> results.Inference:
        """Propose links from the ids and names that elements mention.

        Args:
            min_strength: 0.9 for an id such as `db-main`, 0.7 for a name of several words, 0.5
                for a plain word.
        """
        return await self._call_async(
            "propose_links",
            "GET /v1/graph/proposals",
            results.Inference,
            {"min_strength": min_strength},
        )

    async def measure_graph(self) -> results.GraphStats:
        """Get hubs, orphans and components."""
        return await self._call_async(
            "measure_graph", "GET /v1/graph/stats", results.GraphStats, {}
        )

    async def load_commands(
        self, file: File, *, allow_secrets: bool | None = None, session: str | None = None
    ) -> results.Loaded:
        """Ensure each pattern of a JSON or XML file.

        Args:
            allow_secrets: Import text even if it holds what looks like a credential.
            session: Binds the patterns to this session, which must exist.
        """
        return await self._call_async(
            "load_commands",
            "POST /v1/imports/commands",
            results.Loaded,
            {"allow_secrets": allow_secrets, "session": session},
            file,
        )

    async def import_frames(
        self, file: File, *, allow_secrets: bool | None = None
    ) -> results.ImportCounts:
        """Import frames from JSON Lines.

        Args:
            allow_secrets: Import text even if it holds what looks like a credential.
        """
        return await self._call_async(
            "import_frames",
            "POST /v1/imports/frames",
            results.ImportCounts,
            {"allow_secrets": allow_secrets},
            file,
        )

    async def import_memories(
        self,
        file: File,
        *,
        agent: str | None = None,
        allow_secrets: bool | None = None,
        dry_run: bool | None = None,
        format: Literal[
            "json",
            "markdown",
            "yaml",
            "mem0",
            "mem0-markdown",
            "basic-memory",
            "cursor-rules",
            "instructions",
            "csv",
            "tsv",
            "letta",
            "messages",
            "claude-code",
            "codex",
            "gemini",
            "cursor",
            "chatgpt",
            "langchain",
            "swe-agent",
        ]
        | None = None,
        repo: str | None = None,
        scope: Literal["global", "project", "repo", "task", "agent"] | None = None,
        skip_invalid: bool | None = None,
        task: str | None = None,
    ) -> results.ImportedMemories:
        """Import memories from a file.

        Args:
            agent: The agent of each memory that names none.
            allow_secrets: Import text even if it holds what looks like a credential.
            dry_run: Say what would be stored and passed over, and write nothing.
            format: What the file is. By default its content tells.
            repo: The repo of each memory that names none.
            scope: The scope of each memory that gives none.
            skip_invalid: Pass over the items that have errors, and import the rest.
            task: The task of each memory that names none.
        """
        return await self._call_async(
            "import_memories",
            "POST /v1/imports/memories",
            results.ImportedMemories,
            {
                "agent": agent,
                "allow_secrets": allow_secrets,
                "dry_run": dry_run,
                "format": format,
                "repo": repo,
                "scope": scope,
                "skip_invalid": skip_invalid,
                "task": task,
            },
            file,
        )

    async def import_sessions(
        self,
        session: str,
        file: File,
        *,
        allow_secrets: bool | None = None,
        dry_run: bool | None = None,
        format: Literal[
            "json",
            "markdown",
            "yaml",
            "mem0",
            "mem0-markdown",
            "basic-memory",
            "cursor-rules",
            "instructions",
            "csv",
            "tsv",
            "letta",
            "messages",
            "claude-code",
            "codex",
            "gemini",
            "cursor",
            "chatgpt",
            "langchain",
            "swe-agent",
        ]
        | None = None,
        skip_invalid: bool | None = None,
    ) -> results.ImportedSessions:
        """Import a transcript of any format, with an account of it.

        Args:
            allow_secrets: Import text even if it holds what looks like a credential.
            dry_run: Say what would be stored and passed over, and write nothing.
            format: What the file is. By default its content tells.
            session: The session's id. For several conversations, what their sessions' ids start
                with.
            skip_invalid: Pass over the items that have errors, and import the rest.
        """
        return await self._call_async(
            "import_sessions",
            "POST /v1/imports/sessions",
            results.ImportedSessions,
            {
                "allow_secrets": allow_secrets,
                "dry_run": dry_run,
                "format": format,
                "session": session,
                "skip_invalid": skip_invalid,
            },
            file,
        )

    async def update_indexes(self) -> results.Indexed:
        """Return once every index, vectors included, has caught up."""
        return await self._call_async("update_indexes", "POST /v1/index", results.Indexed, {})

    async def list_jobs(
        self,
        *,
        all_projects: bool | None = None,
        limit: int | None = None,
        states: Sequence[Literal["queued", "running", "done", "failed", "cancelled", "dropped"]]
        | None = None,
    ) -> results.JobPage:
        """List jobs, newest first.

        Args:
            all_projects: Those of every project. Refused to a caller that is bound to one.
            limit: The most jobs. Defaults to 100.
            states: Only those in these states.
        """
        return await self._call_async(
            "list_jobs",
            "GET /v1/jobs",
            results.JobPage,
            {"all_projects": all_projects, "limit": limit, "states": states},
        )

    async def get_job(self, id: str) -> results.Job:
        """Get a job.

        Args:
            id: Its id.
        """
        return await self._call_async("get_job", "GET /v1/jobs/{id}", results.Job, {"id": id})

    async def cancel_job(self, id: str) -> results.JobsChanged:
        """Cancel an open job.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "cancel_job", "POST /v1/jobs/{id}/cancel", results.JobsChanged, {"id": id}
        )

    async def erase_job_errors(self, id: str) -> results.Erased:
        """Erase what a job's provider said when it failed.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "erase_job_errors", "POST /v1/jobs/{id}/erase", results.Erased, {"id": id}
        )

    async def retry_job(self, id: str) -> results.JobsChanged:
        """Queue a failed or cancelled job again.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "retry_job", "POST /v1/jobs/{id}/retry", results.JobsChanged, {"id": id}
        )

    async def unlink(self, *, from_: str, to: str, type: str) -> results.Unlinked:
        """Remove a link.

        Args:
            from_: The id that it starts from.
            to: The id that it points at.
            type: Its type.
        """
        return await self._call_async(
            "unlink", "DELETE /v1/links", results.Unlinked, {"from": from_, "to": to, "type": type}
        )

    async def link(
        self, *, from_: str, strength: float | None = None, to: str, type: str
    ) -> results.Link:
        """Link two elements.

        Args:
            from_: The id that it starts from.
            strength: From 0 to 1. Defaults to 1.
            to: The id that it points at.
            type: `related_to`, `depends_on`, `uses`, `produces`, `member_of`, `owned_by`, or
                any other name.
        """
        return await self._call_async(
            "link",
            "POST /v1/links",
            results.Link,
            {"from": from_, "strength": strength, "to": to, "type": type},
        )

    async def list_records(
        self,
        *,
        author: str | None = None,
        from_: int | None = None,
        kinds: Sequence[str] | None = None,
        limit: int | None = None,
        since: datetime | date | str | None = None,
        subject: str | None = None,
        to: int | None = None,
        until: datetime | date | str | None = None,
    ) -> results.LogPage:
        """List the log's records, newest first.

        Args:
            author: Only records written under this caller's name, or of an element that names
                it as its author.
            from_: The first position. Defaults to the start.
            kinds: Only records with an event of one of these kinds. `element` stands for all
                `element.*`.
            limit: The most records. Defaults to 100.
            since: The earliest time.
            subject: Only records with an event that creates, changes or serves this: the id of
                an element, session, pattern, frame, job, receipt or event, a tool's
                name, or a file's path.
            to: The last position.
            until: The latest time.
        """
        return await self._call_async(
            "list_records",
            "GET /v1/log",
            results.LogPage,
            {
                "author": author,
                "from": from_,
                "kinds": kinds,
                "limit": limit,
                "since": since,
                "subject": subject,
                "to": to,
                "until": until,
            },
        )

    async def match_command(
        self, text: str, *, min_score: float | None = None, session: str | None = None
    ) -> results.CommandMatch:
        """Get the tool call that a request stands for.

        Args:
            min_score: A lower score is no match. Defaults to 0.4.
            session: The session whose own patterns take part too.
            text: The words.
        """
        return await self._call_async(
            "match_command",
            "GET /v1/match",
            results.CommandMatch,
            {"min_score": min_score, "session": session, "text": text},
        )

    async def list_memories(
        self,
        *,
        agent_id: str | None = None,
        all_projects: bool | None = None,
        author: str | None = None,
        cursor: str | None = None,
        from_date: datetime | date | str | None = None,
        is_active: bool | None = None,
        key: str | None = None,
        kind: str | None = None,
        learned_from: str | None = None,
        limit: int | None = None,
        path: str | None = None,
        repo_id: str | None = None,
        scope: Literal["global", "project", "repo", "task", "agent"] | None = None,
        shared: bool | None = None,
        source: str | None = None,
        statuses: Sequence[Literal["current", "expired", "superseded", "forgotten"]] | None = None,
        tags: Sequence[str] | None = None,
        task_id: str | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.MemoryPage:
        """List memories, newest first.

        Args:
            agent_id: Only memories that name this agent.
            all_projects: List every project's elements. Refused to a caller that is bound to
                one.
            author: Only this author's.
            cursor: The `next_cursor` of the page before.
            from_date: Only those made at or after this time.
            is_active: Only active, or only inactive ones.
            key: Only memories with this key.
            kind: Only memories of this kind.
            learned_from: Only memories that were learned from this session.
            limit: The size of the page. Defaults to 50.
            path: Only memories about exactly this file or folder.
            repo_id: Only memories that name this repo.
            scope: Only memories of this scope.
            shared: Only memories that are shared with the team.
            source: Only memories from this source.
            statuses: Only these statuses. Defaults to current ones.
            tags: Only those with all of these tags.
            task_id: Only memories that name this task.
            to_date: Only those made at or before this time.
        """
        return await self._call_async(
            "list_memories",
            "GET /v1/memories",
            results.MemoryPage,
            {
                "agent_id": agent_id,
                "all_projects": all_projects,
                "author": author,
                "cursor": cursor,
                "from_date": from_date,
                "is_active": is_active,
                "key": key,
                "kind": kind,
                "learned_from": learned_from,
                "limit": limit,
                "path": path,
                "repo_id": repo_id,
                "scope": scope,
                "shared": shared,
                "source": source,
                "statuses": statuses,
                "tags": tags,
                "task_id": task_id,
                "to_date": to_date,
            },
        )

    async def add_memory(
        self,
        content: str,
        *,
        agent_id: str | None = None,
        allow_secrets: bool | None = None,
        author: str | None = None,
        branch: str | None = None,
        confidence: float | None = None,
        created_at: datetime | date | str | None = None,
        data: Any = None,
        description: str | None = None,
        details: str | None = None,
        expires_at: datetime | date | str | None = None,
        id: str | None = None,
        if_revision: int | None = None,
        is_active: bool | None = None,
        key: str | None = None,
        kind: str | None = None,
        links: Sequence[Mapping[str, Any]] | None = None,
        metadata: Mapping[str, Any] | None = None,
        name: str | None = None,
        paths: Sequence[str | PathLike[str]] | None = None,
        project_id: str | None = None,
        related_to: Sequence[str] | None = None,
        repo_id: str | None = None,
        scope: Literal["global", "project", "repo", "task", "agent"] | None = None,
        search_index: Sequence[str] | None = None,
        source: str | None = None,
        supersedes: str | None = None,
        tags: Sequence[str] | None = None,
        task_id: str | None = None,
        updated_at: datetime | date | str | None = None,
        version: str | None = None,
    ) -> results.Remembered:
        """Add one, and find those like it.

        Args:
            agent_id: A memory that names an agent is served to that agent only.
            allow_secrets: Store it even if it holds what looks like a credential.
            author: Who wrote it. Defaults to the caller's name.
            branch: The git branch that a memory is labelled with. Defaults to the workspace's,
                unless that is the main one.
            confidence: From 0 to 1. Defaults to 1.
            content: Its text. Required for a memory.
            created_at: When it was made. Defaults to now.
            data: Fields that are specific to its type.
            description: What it is for.
            details: More about a memory, served after its content.
            expires_at: The time from which a memory is no longer served.
            id: Any text, unique within the project. Generated when absent.
            if_revision: Refuse unless the id is at this revision. 0 means that it must be
                unused.
            is_active: An inactive element is listed but never served. Defaults to active.
            key: A memory supersedes the one with the same key, scope and owners.
            kind: Any word for what sort of memory it is. Defaults to `fact`.
            links: Links of any type that it declares.
            metadata: Free metadata. `related_to` is a comma list of the ids that it relates to.
            name: Its name. A memory's defaults to the start of its content.
            paths: The files and folders that a memory is about, relative to the workspace's
                root. A context for one of them has it.
            project_id: Its project, if not the one that the engine handle is in.
            related_to: Ids to add to `metadata.related_to`.
            repo_id: A memory that names a repo is left out of requests that name another.
            scope: Whom a memory is served to. Defaults to its task if it names one, else to its
                project if there is one, else to everyone.
            search_index: Further words that a search should find it by.
            source: The conversation or document that a memory came from.
            supersedes: The id of a memory of the same project that this one replaces.
            tags: Labels to filter by.
            task_id: The task that a memory of scope `task` is served to.
            updated_at: When it last changed. Defaults to when it was made.
            version: The caller's own version label.
        """
        return await self._call_async(
            "add_memory",
            "POST /v1/memories",
            results.Remembered,
            {
                "agent_id": agent_id,
                "allow_secrets": allow_secrets,
                "author": author,
                "branch": branch,
                "confidence": confidence,
                "content": content,
                "created_at": created_at,
                "data": data,
                "description": description,
                "details": details,
                "expires_at": expires_at,
                "id": id,
                "if_revision": if_revision,
                "is_active": is_active,
                "key": key,
                "kind": kind,
                "links": links,
                "metadata": metadata,
                "name": name,
                "paths": paths,
                "project_id": project_id,
                "related_to": related_to,
                "repo_id": repo_id,
                "scope": scope,
                "search_index": search_index,
                "source": source,
                "supersedes": supersedes,
                "tags": tags,
                "task_id": task_id,
                "updated_at": updated_at,
                "version": version,
            },
        )

    async def remove_memory(
        self, id: str, *, erase: bool | None = None, if_revision: int | None = None
    ) -> results.Removed:
        """Stop serving it, and keep its history unless it is erased.

        Args:
            erase: Also drop the text of all its revisions from the log, for good.
            id: The element to forget.
            if_revision: Refuse unless the element is at this revision.
        """
        return await self._call_async(
            "remove_memory",
            "DELETE /v1/memories/{id}",
            results.Removed,
            {"erase": erase, "id": id, "if_revision": if_revision},
        )

    async def get_memory(self, id: str) -> results.Element:
        """Get one.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_memory", "GET /v1/memories/{id}", results.Element, {"id": id}
        )

    async def update_memory(
        self,
        id: str,
        *,
        add_tags: Sequence[str] | None = None,
        allow_secrets: bool | None = None,
        author: str | None = None,
        branch: str | None = None,
        confidence: float | None = None,
        content: str | None = None,
        data: Any = None,
        description: str | None = None,
        details: str | None = None,
        expires_at: datetime | date | str | None = None,
        if_revision: int | None = None,
        is_active: bool | None = None,
        key: str | None = None,
        kind: str | None = None,
        links: Sequence[Mapping[str, Any]] | None = None,
        metadata_add: Sequence[Sequence[Any]] | None = None,
        metadata_remove: Sequence[str] | None = None,
        metadata_set: Mapping[str, Any] | None = None,
        name: str | None = None,
        never_expires: bool | None = None,
        paths: Sequence[str | PathLike[str]] | None = None,
        related_to: Sequence[str] | None = None,
        remove_tags: Sequence[str] | None = None,
        search_index: Sequence[str] | None = None,
        source: str | None = None,
        tags: Sequence[str] | None = None,
        version: str | None = None,
    ) -> results.Element:
        """Make a new revision.

        Args:
            id: The element to change.
            add_tags: Tags to add.
            allow_secrets: Store it even if the new text holds what looks like a credential.
            author: The new author.
            branch: A memory's new branch. Empty removes the label.
            confidence: A memory's new confidence.
            content: The new text.
            data: Replaces the type-specific fields.
            description: The new description.
            details: A memory's new details.
            expires_at: A memory's new expiry.
            if_revision: Refuse unless the element is at this revision.
            is_active: Switches it on or off.
            key: A memory's new key, which supersedes the memory that holds it. Empty removes
                the key.
            kind: A memory's new kind.
            links: Replaces the declared links, apart from those of `metadata.related_to`.
            metadata_add: Items to add to the comma lists under these metadata keys.
            metadata_remove: Metadata keys to remove.
            metadata_set: Metadata to set.
            name: The new name.
            never_expires: Removes a memory's expiry.
            paths: Replaces the files and folders that a memory is about.
            related_to: Ids to add to `metadata.related_to`.
            remove_tags: Tags to take off.
            search_index: Replaces the further search words.
            source: A memory's new source. Empty removes it.
            tags: Replaces all tags.
            version: The new version label.
        """
        return await self._call_async(
            "update_memory",
            "PATCH /v1/memories/{id}",
            results.Element,
            {
                "id": id,
                "add_tags": add_tags,
                "allow_secrets": allow_secrets,
                "author": author,
                "branch": branch,
                "confidence": confidence,
                "content": content,
                "data": data,
                "description": description,
                "details": details,
                "expires_at": expires_at,
                "if_revision": if_revision,
                "is_active": is_active,
                "key": key,
                "kind": kind,
                "links": links,
                "metadata_add": metadata_add,
                "metadata_remove": metadata_remove,
                "metadata_set": metadata_set,
                "name": name,
                "never_expires": never_expires,
                "paths": paths,
                "related_to": related_to,
                "remove_tags": remove_tags,
                "search_index": search_index,
                "source": source,
                "tags": tags,
                "version": version,
            },
        )

    async def expand_memory(
        self,
        id: str,
        *,
        exclude_link_types: Sequence[str] | None = None,
        exclude_types: Sequence[
            Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
        ]
        | None = None,
        fetch_strategy: Literal["parallel", "sequential"] | None = None,
        ignore_errors: bool | None = None,
        include_types: Sequence[
            Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
        ]
        | None = None,
        link_types: Sequence[str] | None = None,
        max_depth: int | None = None,
        max_elements: int | None = None,
        max_tokens: int | None = None,
        min_strength: float | None = None,
    ) -> results.Expansion:
        """Get a memory with the elements that it links to.

        Args:
            exclude_link_types: Follow no links of these types, whatever `link_types` says.
            exclude_types: No elements of these types, whatever `include_types` says.
            fetch_strategy: How to fetch.
            id: The memory's id.
            ignore_errors: Report elements that cannot be fetched in `errors`, instead of
                failing.
            include_types: Only elements of these types. The walk still passes through others.
            link_types: Follow only links of these types.
            max_depth: How many hops to go beyond the direct links. Defaults to 0.
            max_elements: The most elements. Defaults to 20.
            max_tokens: Drop the weakest elements until the reply has at most this many tokens.
            min_strength: Follow only links that are at least this strong.
        """
        return await self._call_async(
            "expand_memory",
            "GET /v1/memories/{id}/expansion",
            results.Expansion,
            {
                "exclude_link_types": exclude_link_types,
                "exclude_types": exclude_types,
                "fetch_strategy": fetch_strategy,
                "id": id,
                "ignore_errors": ignore_errors,
                "include_types": include_types,
                "link_types": link_types,
                "max_depth": max_depth,
                "max_elements": max_elements,
                "max_tokens": max_tokens,
                "min_strength": min_strength,
            },
        )

    async def get_memory_history(self, id: str) -> results.History:
        """Get every revision.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_memory_history", "GET /v1/memories/{id}/history", results.History, {"id": id}
        )

    async def get_memory_links(self, id: str) -> results.ElementLinks:
        """Get the links from it and to it.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "get_memory_links", "GET /v1/memories/{id}/links", results.ElementLinks, {"id": id}
        )

    async def share_memory(self, id: str) -> results.SharedFile:
        """Write a memory to a file in the repository.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "share_memory", "POST /v1/memories/{id}/share", results.SharedFile, {"id": id}
        )

    async def unshare_memory(self, id: str) -> results.SharedFile:
        """Delete a memory's file.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "unshare_memory", "POST /v1/memories/{id}/unshare", results.SharedFile, {"id": id}
        )

    async def pack_memories(
        self,
        *,
        agent: str | None = None,
        max_memories: int | None = None,
        max_tokens: int | None = None,
        repo: str | None = None,
        task: str | None = None,
        threshold: float | None = None,
    ) -> results.MemoryPack:
        """Get the best memories in scope that fit a budget.

        Args:
            agent: Brings in this agent's memories.
            max_memories: The most memories. Defaults to 100.
            max_tokens: The most tokens of content and details. Defaults to 4,000.
            repo: Leaves out memories that name another repo.
            task: Brings in this task's memories.
            threshold: The least confidence. Defaults to 0.3.
        """
        return await self._call_async(
            "pack_memories",
            "GET /v1/pack",
            results.MemoryPack,
            {
                "agent": agent,
                "max_memories": max_memories,
                "max_tokens": max_tokens,
                "repo": repo,
                "task": task,
                "threshold": threshold,
            },
        )

    async def list_projects(self) -> results.ProjectList:
        """List projects, with what each has."""
        return await self._call_async("list_projects", "GET /v1/projects", results.ProjectList, {})

    async def erase_project(self, id: str, *, dry_run: bool | None = None) -> results.Owner:
        """Erase all that a project and its users have.

        Args:
            dry_run: Only count what would be erased.
            id: Its id.
        """
        return await self._call_async(
            "erase_project",
            "DELETE /v1/projects/{id}",
            results.Owner,
            {"dry_run": dry_run, "id": id},
        )

    async def export_project(self, id: str) -> dict[str, Any]:
        """Get all that a project and its users have.

        Args:
            id: Its id.
        """
        return await self._call_async(
            "export_project", "GET /v1/projects/{id}/export", dict, {"id": id}
        )

    async def import_project(
        self, id: str, file: File, *, allow_secrets: bool | None = None
    ) -> results.ImportCounts:
        """Give a project what an exported one had.

        Args:
            allow_secrets: Import text even if it holds what looks like a credential.
            id: Its id, which need not be the one that was exported.
        """
        return await self._call_async(
            "import_project",
            "POST /v1/projects/{id}/import",
            results.ImportCounts,
            {"allow_secrets": allow_secrets, "id": id},
            file,
        )

    async def merge_projects(self, id: str, into: str) -> results.Merged:
        """Give another project what this one has.

        Args:
            id: The project to take from.
            into: The project to give to.
        """
        return await self._call_async(
            "merge_projects",
            "POST /v1/projects/{id}/merge",
            results.Merged,
            {"id": id, "into": into},
        )

    async def purge(self) -> results.Purged:
        """Rewrite the store's files without the bytes of what was erased."""
        return await self._call_async("purge", "POST /v1/purge", results.Purged, {})

    async def cancel_jobs(self) -> results.JobsChanged:
        """Cancel all of the project's open jobs."""
        return await self._call_async(
            "cancel_jobs", "POST /v1/queue/cancel", results.JobsChanged, {}
        )

    async def retry_jobs(self) -> results.JobsChanged:
        """Queue all of the project's failed jobs again."""
        return await self._call_async("retry_jobs", "POST /v1/queue/retry", results.JobsChanged, {})

    async def list_receipts(
        self,
        *,
        all_projects: bool | None = None,
        cursor: str | None = None,
        from_date: datetime | date | str | None = None,
        id_suffix: str | None = None,
        limit: int | None = None,
        served: str | None = None,
        session: str | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.ReceiptPage:
        """List the contexts that were served, newest first.

        Args:
            all_projects: Those of every project. Refused to a caller that is bound to one.
            cursor: Go on from the page that gave this.
            from_date: Only those served at or after this time.
            id_suffix: Only those whose id ends with this, such as its last eight digits.
            limit: The size of the page. Defaults to 100.
            served: Only those that served the element, frame or excerpt with this id, in any
                revision, and in any project that the caller may read.
            session: Only those of this session.
            to_date: Only those served at or before this time.
        """
        return await self._call_async(
            "list_receipts",
            "GET /v1/receipts",
            results.ReceiptPage,
            {
                "all_projects": all_projects,
                "cursor": cursor,
                "from_date": from_date,
                "id_suffix": id_suffix,
                "limit": limit,
                "served": served,
                "session": session,
                "to_date": to_date,
            },
        )

    async def show_context(self, receipt: str) -> results.Context:
        """Get a context again, byte for byte.

        Args:
            receipt: The receipt that a build gave.
        """
        return await self._call_async(
            "show_context", "GET /v1/receipts/{receipt}", results.Context, {"receipt": receipt}
        )

    async def diff_contexts(self, receipt: str, to: str) -> results.ContextDiff:
        """Compare two contexts.

        Args:
            receipt: The receipt to compare from.
            to: The receipt to compare it with.
        """
        return await self._call_async(
            "diff_contexts",
            "GET /v1/receipts/{receipt}/diff",
            results.ContextDiff,
            {"receipt": receipt, "to": to},
        )

    async def erase_receipt(self, receipt: str) -> results.Erased:
        """Erase a receipt, with its query.

        Args:
            receipt: The receipt that a build gave.
        """
        return await self._call_async(
            "erase_receipt",
            "POST /v1/receipts/{receipt}/erase",
            results.Erased,
            {"receipt": receipt},
        )

    async def why_not(self, receipt: str, item: str) -> results.WhyNot:
        """Find out why a context lacks a memory or a file.

        Args:
            item: The id of an element or a frame, or a path.
            receipt: The receipt that a build gave.
        """
        return await self._call_async(
            "why_not",
            "GET /v1/receipts/{receipt}/why-not",
            results.WhyNot,
            {"item": item, "receipt": receipt},
        )

    async def run_retention(self, *, dry_run: bool | None = None) -> results.Expired:
        """Erase what is due, in the store or the project that is named.

        Args:
            dry_run: Only count what is due.
        """
        return await self._call_async(
            "run_retention", "POST /v1/retention", results.Expired, {"dry_run": dry_run}
        )

    async def scan(self) -> results.Scanned:
        """Record the workspace's files as a tree of hashes."""
        return await self._call_async("scan", "POST /v1/scans", results.Scanned, {})

    async def search_memories(
        self,
        query: str,
        *,
        agent: str | None = None,
        from_date: datetime | date | str | None = None,
        kind: str | None = None,
        limit: int | None = None,
        repo: str | None = None,
        scope: Literal["global", "project", "repo", "task", "agent"] | None = None,
        source: str | None = None,
        tags: Sequence[str] | None = None,
        task: str | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.SearchResults:
        """Find the memories in scope that best answer a query.

        Args:
            agent: Brings in this agent's memories.
            from_date: Only those made at or after this time.
            kind: Only memories of this kind.
            limit: The most results. Defaults to 10.
            query: What to look for. It is text, and never syntax. With a filter it may be
                empty, for all that pass that, newest first.
            repo: Leaves out memories that name another repo.
            scope: Only memories of this scope.
            source: Only memories from this source.
            tags: Only those with all of these tags.
            task: Brings in this task's memories.
            to_date: Only those made at or before this time.
        """
        return await self._call_async(
            "search_memories",
            "GET /v1/search",
            results.SearchResults,
            {
                "agent": agent,
                "from_date": from_date,
                "kind": kind,
                "limit": limit,
                "query": query,
                "repo": repo,
                "scope": scope,
                "source": source,
                "tags": tags,
                "task": task,
                "to_date": to_date,
            },
        )

    async def search_sessions(
        self,
        query: str,
        *,
        from_date: datetime | date | str | None = None,
        limit: int | None = None,
        session: str | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.SessionResults:
        """Find entries of sessions, archived ones too.

        Args:
            from_date: Only those appended at or after this time.
            limit: The most results. Defaults to 10.
            query: What to look for. It is text, and never syntax.
            session: Only this session's entries, with those that it has from its parent.
                Defaults to all sessions of the user, of the project itself and of
                neither.
            to_date: Only those appended at or before this time.
        """
        return await self._call_async(
            "search_sessions",
            "GET /v1/search/sessions",
            results.SessionResults,
            {
                "from_date": from_date,
                "limit": limit,
                "query": query,
                "session": session,
                "to_date": to_date,
            },
        )

    async def list_sessions(
        self,
        *,
        all_projects: bool | None = None,
        cursor: str | None = None,
        from_date: datetime | date | str | None = None,
        limit: int | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.SessionPage:
        """List sessions, those written to last first.

        Args:
            all_projects: Those of every project. Refused to a caller that is bound to one.
            cursor: The `next_cursor` of the page before.
            from_date: Only those last written to at or after this time.
            limit: The size of the page. Defaults to 100.
            to_date: Only those last written to at or before this time.
        """
        return await self._call_async(
            "list_sessions",
            "GET /v1/sessions",
            results.SessionPage,
            {
                "all_projects": all_projects,
                "cursor": cursor,
                "from_date": from_date,
                "limit": limit,
                "to_date": to_date,
            },
        )

    async def get_session(self, session: str) -> results.SessionSummary:
        """Get where a session stands.

        Args:
            session: The session's id.
        """
        return await self._call_async(
            "get_session",
            "GET /v1/sessions/{session}",
            results.SessionSummary,
            {"session": session},
        )

    async def record_activity(
        self,
        session: str,
        *,
        detail: str | None = None,
        duration_ms: int | None = None,
        status: Literal["running", "succeeded", "failed", "cancelled"] | None = None,
        step: str | None = None,
        tool: str | None = None,
        workflow: str | None = None,
    ) -> results.Session:
        """Record a tool's execution or a workflow's step.

        Args:
            session: The session's id.
            detail: Its result or its error.
            duration_ms: How long it took.
            status: Defaults to succeeded.
            step: The workflow's step, unless this is about the workflow as a whole.
            tool: The tool that ran.
            workflow: Or the workflow.
        """
        return await self._call_async(
            "record_activity",
            "POST /v1/sessions/{session}/activities",
            results.Session,
            {
                "session": session,
                "detail": detail,
                "duration_ms": duration_ms,
                "status": status,
                "step": step,
                "tool": tool,
                "workflow": workflow,
            },
        )

    async def clear_session(self, session: str) -> results.SessionSummary:
        """Archive all but the system prompt, and drop the goals.

        Args:
            session: The session's id.
        """
        return await self._call_async(
            "clear_session",
            "POST /v1/sessions/{session}/clear",
            results.SessionSummary,
            {"session": session},
        )

    async def compact_session(
        self, session: str, *, keep: int | None = None, summary_writer: str | None = None
    ) -> results.SessionSummary:
        """Archive older entries now.

        Args:
            session: The session's id.
            keep: How many of the newest entries stay, with the calls that they answer. Defaults
                to 10.
            summary_writer: The writer that summarises the rest, through the queue.
        """
        return await self._call_async(
            "compact_session",
            "POST /v1/sessions/{session}/compact",
            results.SessionSummary,
            {"session": session, "keep": keep, "summary_writer": summary_writer},
        )

    async def append_entries(
        self,
        session: str,
        messages: Sequence[Any],
        *,
        if_revision: int | None = None,
        keep_repeats: bool | None = None,
        usage: Any = None,
    ) -> results.Session:
        """Add messages to a session, which starts if it does not exist.

        Args:
            session: The session's id, in the project of the engine handle.
            if_revision: Refuse unless the session is at this revision.
            keep_repeats: Append a system prompt even if the session has that very one.
            messages: Messages in OpenAI chat, Anthropic or Vercel AI SDK form, Responses items,
                or whole replies. They are kept as they are, unknown fields
                included.
            usage: The `usage` of the reply to the session's latest build, which corrects the
                token counts of later ones. A whole reply brings its own.
        """
        return await self._call_async(
            "append_entries",
            "POST /v1/sessions/{session}/entries",
            results.Session,
            {
                "session": session,
                "if_revision": if_revision,
                "keep_repeats": keep_repeats,
                "messages": messages,
                "usage": usage,
            },
        )

    async def get_entries(self, session: str, handle: str) -> results.Restored:
        """Get entries exactly as they were given.

        Args:
            handle: An entry's index, such as `12`, or a range, such as `3-40`.
            session: The session's id.
        """
        return await self._call_async(
            "get_entries",
            "GET /v1/sessions/{session}/entries/{handle}",
            results.Restored,
            {"handle": handle, "session": session},
        )

    async def restore_entries(self, session: str, handle: str) -> results.Restored:
        """Bring entries back into the window.

        Args:
            handle: An entry's index, such as `12`, or a range, such as `3-40`.
            session: The session's id.
        """
        return await self._call_async(
            "restore_entries",
            "POST /v1/sessions/{session}/entries/{handle}/restore",
            results.Restored,
            {"handle": handle, "session": session},
        )

    async def erase_session(self, session: str, *, handle: str | None = None) -> results.Erased:
        """Erase a session, or some of its entries.

        Args:
            session: The session's id.
            handle: Only this entry, such as `12`, or these, such as `3-40`.
        """
        return await self._call_async(
            "erase_session",
            "POST /v1/sessions/{session}/erase",
            results.Erased,
            {"session": session, "handle": handle},
        )

    async def fork_session(
        self, session: str, id: str, *, through: int | None = None
    ) -> results.Session:
        """Start a session from the entries of another.

        Args:
            session: The session to fork.
            id: The fork's id.
            through: The index of the last entry that they share. Defaults to the newest.
        """
        return await self._call_async(
            "fork_session",
            "POST /v1/sessions/{session}/forks",
            results.Session,
            {"session": session, "id": id, "through": through},
        )

    async def set_goals(self, session: str, goals: Sequence[str]) -> results.Goals:
        """Replace the goals.

        Args:
            session: The session's id.
            goals: The new goals, in place of the old.
        """
        return await self._call_async(
            "set_goals",
            "PUT /v1/sessions/{session}/goals",
            results.Goals,
            {"session": session, "goals": goals},
        )

    async def learn_session(self, session: str, *, writer: str | None = None) -> results.Learned:
        """Distil a session's new entries into memories.

        Args:
            session: The session's id.
            writer: Defaults to the one that `[learning]` in config.toml names, else to the only
                one.
        """
        return await self._call_async(
            "learn_session",
            "POST /v1/sessions/{session}/learn",
            results.Learned,
            {"session": session, "writer": writer},
        )

    async def pop_entries(
        self, session: str, *, if_revision: int | None = None, through: int | None = None
    ) -> results.Popped:
        """Take back the newest entry, or all after a given one.

        Args:
            session: The session's id.
            if_revision: Refuse unless the session is at this revision.
            through: The index of the last entry that stays. Defaults to the one before the
                newest.
        """
        return await self._call_async(
            "pop_entries",
            "POST /v1/sessions/{session}/pop",
            results.Popped,
            {"session": session, "if_revision": if_revision, "through": through},
        )

    async def set_state(
        self,
        session: str,
        *,
        preferences: Mapping[str, Any] | None = None,
        task: str | None = None,
        user_data: Mapping[str, Any] | None = None,
    ) -> results.Session:
        """Set the task, preferences and user data.

        Args:
            session: The session's id.
            preferences: How the user likes things done. A JSON `null` unsets a key.
            task: What is being worked on. An empty text unsets it.
            user_data: Facts about the user. A JSON `null` unsets a key.
        """
        return await self._call_async(
            "set_state",
            "PATCH /v1/sessions/{session}/state",
            results.Session,
            {"session": session, "preferences": preferences, "task": task, "user_data": user_data},
        )

    async def set_tools(
        self,
        session: str,
        *,
        allow: Sequence[str] | None = None,
        definitions: Sequence[Any] | None = None,
    ) -> results.SessionTools:
        """Define the tools, or mask some.

        Args:
            session: The session's id.
            allow: The mask from now on: names, or prefixes that end in `*`. A lone `*` lifts
                it.
            definitions: In OpenAI's, Anthropic's or MCP's form. A known tool keeps its place
                and a new one goes last. One that is left out is masked, not
                removed.
        """
        return await self._call_async(
            "set_tools",
            "PUT /v1/sessions/{session}/tools",
            results.SessionTools,
            {"session": session, "allow": allow, "definitions": definitions},
        )

    async def export_session(self, session: str) -> results.Transcript:
        """Get the whole history, in OpenAI chat form.

        Args:
            session: The session's id.
        """
        return await self._call_async(
            "export_session",
            "GET /v1/sessions/{session}/transcript",
            results.Transcript,
            {"session": session},
        )

    async def import_session(self, session: str, file: File) -> results.Session:
        """Append a transcript in any provider's form.

        Args:
            session: The session's id.
        """
        return await self._call_async(
            "import_session",
            "POST /v1/sessions/{session}/transcript",
            results.Session,
            {"session": session},
            file,
        )

    async def get_context_tree(
        self,
        session: str,
        *,
        max_executions: int | None = None,
        max_nodes: int | None = None,
        max_tokens: int | None = None,
        query: str | None = None,
        template: Any = None,
    ) -> results.ContextTree:
        """Get the context tree.

        Args:
            max_executions: The most tool executions of each kind: running, failed and others.
                Defaults to 10.
            max_nodes: The most lines. Defaults to 20.
            max_tokens: The most tokens. Defaults to 500.
            query: Raises the nodes that have its words. In a context, it defaults to the
                context's query.
            session: The session's id.
            template: The base: an array of nodes, each with `title` and maybe `id`, `type`,
                `description`, `priority` and `children`.
        """
        return await self._call_async(
            "get_context_tree",
            "GET /v1/sessions/{session}/tree",
            results.ContextTree,
            {
                "max_executions": max_executions,
                "max_nodes": max_nodes,
                "max_tokens": max_tokens,
                "query": query,
                "session": session,
                "template": template,
            },
        )

    async def read_state(
        self,
        namespace: str,
        *,
        cursor: str | None = None,
        keys: Sequence[str] | None = None,
        keys_only: bool | None = None,
        limit: int | None = None,
        prefix: str | None = None,
        reverse: bool | None = None,
    ) -> results.StatePage:
        """Get values of a namespace, by their keys or a prefix.

        Args:
            cursor: Go on after this key: the `next_cursor` of the page before.
            keys: Only these keys, as far as they have a value.
            keys_only: Leave the values out.
            limit: The size of the page. Defaults to 100. A page also ends once it has 16 MiB.
            namespace: One that does not exist has no values.
            prefix: Only the keys that start with this.
            reverse: The greatest key first.
        """
        return await self._call_async(
            "read_state",
            "GET /v1/state",
            results.StatePage,
            {
                "cursor": cursor,
                "keys": keys,
                "keys_only": keys_only,
                "limit": limit,
                "namespace": namespace,
                "prefix": prefix,
                "reverse": reverse,
            },
        )

    async def write_state(self, writes: Sequence[Mapping[str, Any]]) -> results.StateWritten:
        """Put and delete values of host state, in one commit.

        Args:
            writes: At most one for each key.
        """
        return await self._call_async(
            "write_state", "POST /v1/state", results.StateWritten, {"writes": writes}
        )

    async def erase_namespace(self, namespace: str) -> results.Erased:
        """Erase a namespace, with every value that it has had.

        Args:
            namespace: Its name.
        """
        return await self._call_async(
            "erase_namespace", "POST /v1/state/erase", results.Erased, {"namespace": namespace}
        )

    async def list_namespaces(
        self, *, cursor: str | None = None, limit: int | None = None, prefix: str | None = None
    ) -> results.NamespacePage:
        """List the namespaces.

        Args:
            cursor: The `next_cursor` of the page before.
            limit: The size of the page. Defaults to 100.
            prefix: Only those that start with this.
        """
        return await self._call_async(
            "list_namespaces",
            "GET /v1/state/namespaces",
            results.NamespacePage,
            {"cursor": cursor, "limit": limit, "prefix": prefix},
        )

    async def get_stats(self) -> results.Stats:
        """Count what the store holds, or the project that is named."""
        return await self._call_async("get_stats", "GET /v1/stats", results.Stats, {})

    async def sync(self, *, dry_run: bool | None = None) -> results.Synced:
        """Bring shared memories and notes into step with their files.

        Args:
            dry_run: Say what would change, and change nothing.
        """
        return await self._call_async("sync", "POST /v1/sync", results.Synced, {"dry_run": dry_run})

    async def list_tools(self) -> results.ToolList:
        """List the registered tools."""
        return await self._call_async("list_tools", "GET /v1/tools", results.ToolList, {})

    async def register_tool(
        self,
        name: str,
        *,
        allow_secrets: bool | None = None,
        description: str | None = None,
        nlp: str | None = None,
        schema: Any = None,
    ) -> results.Tool:
        """Register a tool, so that calls to it are checked.

        Args:
            allow_secrets: Store it even if it holds what looks like a credential.
            description: What it does.
            name: Its name.
            nlp: A trigger, which becomes a runtime pattern: active in this engine, and not
                stored.
            schema: The JSON Schema of its parameters. A `$ref` can only point within it.
        """
        return await self._call_async(
            "register_tool",
            "POST /v1/tools",
            results.Tool,
            {
                "allow_secrets": allow_secrets,
                "description": description,
                "name": name,
                "nlp": nlp,
                "schema": schema,
            },
        )

    async def remove_tool(self, name: str) -> results.Tool:
        """Remove a tool.

        Args:
            name: The tool's name.
        """
        return await self._call_async(
            "remove_tool", "DELETE /v1/tools/{name}", results.Tool, {"name": name}
        )

    async def erase_tool(self, name: str) -> results.Erased:
        """Erase every registration of a tool.

        Args:
            name: The tool's name.
        """
        return await self._call_async(
            "erase_tool", "POST /v1/tools/{name}/erase", results.Erased, {"name": name}
        )

    async def get_upstream(self) -> results.UpstreamStatus:
        """Get how the store stands to its upstream."""
        return await self._call_async(
            "get_upstream", "GET /v1/upstream", results.UpstreamStatus, {}
        )

    async def call_usage(
        self,
        *,
        all_projects: bool | None = None,
        by: Sequence[Literal["session", "user", "model", "day"]] | None = None,
        from_date: datetime | date | str | None = None,
        limit: int | None = None,
        model: str | None = None,
        session: str | None = None,
        to_date: datetime | date | str | None = None,
    ) -> results.UsageReport:
        """Add up the tokens and the cost of calls.

        Args:
            all_projects: Those of every project. Refused to a caller that is bound to one.
            by: The groupings to give. Defaults to all.
            from_date: Only those made at or after this time.
            limit: The most groups of each grouping. Defaults to 100.
            model: Only those to this model.
            session: Only those of this session.
            to_date: Only those made at or before this time.
        """
        return await self._call_async(
            "call_usage",
            "GET /v1/usage",
            results.UsageReport,
            {
                "all_projects": all_projects,
                "by": by,
                "from_date": from_date,
                "limit": limit,
                "model": model,
                "session": session,
                "to_date": to_date,
            },
        )

    async def list_users(
        self, *, cursor: str | None = None, limit: int | None = None
    ) -> results.UserPage:
        """List the project's users, with what each has.

        Args:
            cursor: The `next_cursor` of the page before.
            limit: The size of the page. Defaults to 100.
        """
        return await self._call_async(
            "list_users", "GET /v1/users", results.UserPage, {"cursor": cursor, "limit": limit}
        )

    async def erase_user(self, id: str, *, dry_run: bool | None = None) -> results.Owner:
        """Erase all that a user has.

        Args:
            dry_run: Only count what would be erased.
            id: Its id.
        """
        return await self._call_async(
            "erase_user", "DELETE /v1/users/{id}", results.Owner, {"dry_run": dry_run, "id": id}
        )

    async def export_user(self, id: str) -> dict[str, Any]:
        """Get all that a user has.

        Args:
            id: Its id.
        """
        return await self._call_async("export_user", "GET /v1/users/{id}/export", dict, {"id": id})

    async def import_user(
        self, id: str, file: File, *, allow_secrets: bool | None = None
    ) -> results.ImportCounts:
        """Give a user what an exported one had.

        Args:
            allow_secrets: Import text even if it holds what looks like a credential.
            id: Its id, which need not be the one that was exported.
        """
        return await self._call_async(
            "import_user",
            "POST /v1/users/{id}/import",
            results.ImportCounts,
            {"allow_secrets": allow_secrets, "id": id},
            file,
        )

    async def get_tree_status(self) -> results.TreeStatus:
        """Get what has changed, and how much has fresh frames."""
        return await self._call_async(
            "get_tree_status", "GET /v1/workspace", results.TreeStatus, {}
        )
