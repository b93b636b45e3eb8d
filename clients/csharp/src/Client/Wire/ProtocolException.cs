using System;

namespace Worldmesh
{
    /// <summary>The gateway has sent something unreadable. It never leaves <see cref="Client.Poll"/>.</summary>
    internal sealed class ProtocolException : Exception
    {
        public ProtocolException(string message) : base(message) { }
    }
}
