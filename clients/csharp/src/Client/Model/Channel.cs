using System;

namespace Worldmesh
{
    public enum ChannelKind { Nearby, Whisper, Named, World }

    /// <summary>To whom a line of chat goes.</summary>
    public readonly struct Channel
    {
        public const int MaxNameBytes = 64;

        private Channel(ChannelKind kind, EntityId to = default, string? name = null) =>
            (Kind, To, Name) = (kind, to, name);

        public static Channel Nearby => new(ChannelKind.Nearby);
        public static Channel World => new(ChannelKind.World);

        public ChannelKind Kind { get; }
        /// <summary>The player whom a whisper is to.</summary>
        public EntityId To { get; }
        /// <summary>A named channel's name.</summary>
        public string? Name { get; }

        public static Channel Whisper(EntityId to) => new(ChannelKind.Whisper, to);

        /// <exception cref="ArgumentException">The name is empty, or too long.</exception>
        public static Channel Named(string name) => new(ChannelKind.Named, name: CheckName(name));

        internal static string CheckName(string name)
        {
            if (ByteWriter.SizeOf(name) is >= 1 and <= MaxNameBytes) return name;
            throw new ArgumentException($"a channel's name has from 1 to {MaxNameBytes} bytes", nameof(name));
        }

        /// <summary>Null for a channel that this client does not know.</summary>
        internal static Channel? Read(ChannelKind tag, ByteReader content) => tag switch
        {
            ChannelKind.Nearby or ChannelKind.World => new Channel(tag),
            ChannelKind.Whisper => Whisper(content.Id()),
            ChannelKind.Named => new Channel(tag, name: content.Text()),
            _ => null,
        };

        internal ByteWriter WriteTo(ByteWriter to)
        {
            var content = new ByteWriter();
            if (Kind == ChannelKind.Whisper) content.Id(To);
            if (Name != null) content.Text(Name);
            return to.Part((int)Kind, content.Written);
        }
    }
}
