using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldmesh.Social
{
    /// <summary>A row or a record as it was and as it is.</summary>
    public readonly struct Change<T> where T : class
    {
        internal Change(T? before, T? after) => (Before, After) = (before, after);

        /// <summary>Null for a new one.</summary>
        public T? Before { get; }
        /// <summary>Null for one that is gone.</summary>
        public T? After { get; }
    }

    /// <summary>A part of a long list. A page can be short or empty and still have a next.</summary>
    public sealed class Page<T>
    {
        internal Page(IReadOnlyList<T> rows, string? next) => (Rows, Next) = (rows, next);

        public IReadOnlyList<T> Rows { get; }
        /// <summary>The <c>after</c> for the next page, if there may be one.</summary>
        public string? Next { get; }
    }

    /// <summary>Finds the services' rows among replies, and among the records that the client watches.</summary>
    internal static class Rows
    {
        public static List<T> Of<T>(WatchedRecord? record, string table, Func<Value, T> read) =>
            record is { IsReady: true } ? record.Rows(table).Select(read).ToList() : new List<T>();

        /// <summary>The client watches the player's own record only once that has had a row.</summary>
        public static List<T> Own<T>(Session session, string table, Func<Value, T> read) =>
            Of(session.FindWatched(session.Me.Id), table, read);

        /// <summary>
        /// The player's party or guild. The watch of a new one may begin before that of the last has ended.
        /// </summary>
        public static WatchedRecord? Group(Session session, string kind) =>
            session.Watched.LastOrDefault(record => record.Kind == kind && record.IsReady);

        public static Page<T> Page<T>(Value reply, string member, Func<Value, T> read) =>
            new(reply[member].AsList(read), reply["next"].OrNull()?.AsText());

        public static void Raise<T>(Action<Change<T>>? handlers, RowChange change, Func<Value, T> read) where T : class =>
            handlers?.Invoke(new Change<T>(
                change.Before.IsNil ? null : read(change.Before),
                change.After.IsNil ? null : read(change.After)));
    }
}
