using UnityEngine;

namespace Worldmesh.Unity
{
    /// <summary>
    /// Steps the player as a script of the game's steers them, and keeps its object where they are predicted to be. It
    /// runs after other scripts' <c>Update</c>, so that their input counts in the same frame, and before a camera's
    /// <c>LateUpdate</c>.
    /// </summary>
    [DefaultExecutionOrder(100)]
    public sealed class PredictedPlayer : MonoBehaviour
    {
        public WorldmeshConnection? connection;

        private Client? _client;
        private Walker? _walker;

        /// <summary>Where to walk, in Unity's axes. A length of 1 is full speed.</summary>
        public Vector3 Move { get; set; }

        /// <summary>The game's buttons that are held.</summary>
        public ushort Buttons { get; set; }

        /// <summary>Where to aim, such as a camera's forward. Without it, the body faces where it walks.</summary>
        public Vector3? Look { get; set; }

        private void Update()
        {
            if (connection == null || connection.Client is not { HasBody: true, State: ClientState.Connected or ClientState.Resuming } client)
            {
                return;
            }
            if (_walker == null || client != _client) (_client, _walker) = (client, new Walker(client));
            var axes = connection.axes;
            // The server's time does not follow Time.timeScale.
            _walker.Advance(
                Time.unscaledDeltaTime, axes.ToWorld(Move).Ground, Buttons, Look is { } look ? axes.ToAim(look) : null);
            transform.SetPositionAndRotation(axes.ToUnity(_walker.Drawn), axes.ToRotation(_walker.Facing.Yaw));
        }
    }
}
