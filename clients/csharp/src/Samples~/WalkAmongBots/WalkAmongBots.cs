#nullable enable

using UnityEngine;
using Worldmesh.Unity;
#if ENABLE_INPUT_SYSTEM
using UnityEngine.InputSystem;
#endif

namespace WorldmeshSamples
{
    /// <summary>
    /// Put this on an empty object, and give it the login server's URL. It enters as a guest, shows players as capsules
    /// and all else as cubes, and walks with WASD. A game would set up the same three components in its scene, with
    /// prefabs of its own.
    /// </summary>
    public sealed class WalkAmongBots : MonoBehaviour
    {
        [Tooltip("The login server's URL, which `worldmesh up` prints.")]
        public string loginUrl = "";
        public string guestName = "Ann";

        private PredictedPlayer _player = null!;

        private void Awake()
        {
            Application.runInBackground = true;
            var connection = gameObject.AddComponent<WorldmeshConnection>();
            connection.loginUrl = loginUrl;
            connection.guestName = guestName;
            connection.ClientCreated += client =>
            {
                client.Interrupted += cause => Debug.Log($"Changing gateways: {cause.Message}");
                client.Closed += reason => Debug.Log(reason?.Message ?? "Logged out");
            };

            var spawner = gameObject.AddComponent<BodySpawner>();
            spawner.prefabs.Add(new KindPrefab { kind = "player", prefab = Template(PrimitiveType.Capsule) });
            spawner.otherKinds = Template(PrimitiveType.Cube);

            _player = GameObject.CreatePrimitive(PrimitiveType.Capsule).AddComponent<PredictedPlayer>();
            _player.connection = connection;
        }

        private void Update() => _player.Move = ReadKeys();

        private void LateUpdate()
        {
            if (Camera.main == null) return;
            Camera.main.transform.SetPositionAndRotation(
                _player.transform.position + new Vector3(0, 25, -15), Quaternion.Euler(60, 0, 0));
        }

        /// <summary>An inactive object serves as a prefab.</summary>
        private static GameObject Template(PrimitiveType shape)
        {
            var template = GameObject.CreatePrimitive(shape);
            template.SetActive(false);
            return template;
        }

        private static Vector3 ReadKeys()
        {
#if ENABLE_INPUT_SYSTEM
            if (Keyboard.current is { } keys)
            {
                return new Vector3(
                    keys.dKey.ReadValue() - keys.aKey.ReadValue(), 0, keys.wKey.ReadValue() - keys.sKey.ReadValue());
            }
#endif
            var move = new Vector3(0, 0, 0);
#if ENABLE_LEGACY_INPUT_MANAGER
            move = new Vector3(Input.GetAxisRaw("Horizontal"), 0, Input.GetAxisRaw("Vertical"));
#endif
            return move;
        }
    }
}
