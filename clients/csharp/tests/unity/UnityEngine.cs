// Stand-ins for the little of Unity's API that the package uses. They have its signatures, and just enough behaviour for
// the components to run in tests. They are not Unity, and prove nothing about it.
#nullable disable

using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

namespace UnityEngine
{
    public enum RuntimePlatform { LinuxPlayer, WebGLPlayer }

    public enum PrimitiveType { Capsule, Cube }

    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }

    public sealed class RequireComponent : Attribute { public RequireComponent(Type requiredComponent) { } }

    public sealed class DefaultExecutionOrder : Attribute
    {
        public DefaultExecutionOrder(int order) => this.order = order;
        public int order { get; }
    }

    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);
        public static Vector3 operator +(Vector3 a, Vector3 b) => new(a.x + b.x, a.y + b.y, a.z + b.z);
    }

    public struct Quaternion
    {
        public Vector3 eulerAngles { get; private set; }
        public static Quaternion Euler(float x, float y, float z) => new() { eulerAngles = new Vector3(x, y, z) };
    }

    public static class Mathf { public const float Rad2Deg = 57.29578f; }

    public static class Input { public static float GetAxisRaw(string axisName) => Scene.Axes.GetValueOrDefault(axisName); }

    public static class Time
    {
        public static float unscaledDeltaTime { get; internal set; }
        public static double realtimeSinceStartupAsDouble { get; internal set; }
    }

    public static class Application
    {
        public static RuntimePlatform platform => RuntimePlatform.LinuxPlayer;
        public static string version => "0.1";
        public static bool runInBackground { get; set; }
    }

    public static class Debug
    {
        public static void Log(object message) => Scene.Log.Add(message.ToString());
        public static void LogError(object message, Object context) => Log(message);
    }

    public class Object
    {
        public static GameObject Instantiate(GameObject original) => new() { name = original.name + "(Clone)" };

        public static void Destroy(Object obj) => Scene.Destroy((GameObject)obj);
    }

    public sealed class Transform
    {
        public Vector3 position { get; private set; }
        public Quaternion rotation { get; private set; }
        public void SetPositionAndRotation(Vector3 position, Quaternion rotation) =>
            (this.position, this.rotation) = (position, rotation);
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform => gameObject.transform;
        public T GetComponent<T>() => gameObject.TryGetComponent<T>(out var found) ? found : default;
    }

    public class MonoBehaviour : Component { }

    public sealed class Camera : Component { public static Camera main => null; }

    public sealed class GameObject : Object
    {
        public string name { get; set; }
        public Transform transform { get; } = new();

        public static GameObject CreatePrimitive(PrimitiveType type) => new() { name = type.ToString() };

        public void SetActive(bool value) { }

        public T AddComponent<T>() where T : Component
        {
            var component = (T)Activator.CreateInstance(typeof(T));
            component.gameObject = this;
            Scene.Add(component);
            return component;
        }

        public bool TryGetComponent<T>(out T component)
        {
            component = Scene.Components.Where(other => other.gameObject == this).OfType<T>().FirstOrDefault();
            return component != null;
        }
    }

    /// <summary>Not a part of Unity: it calls the components' methods in the order that Unity documents.</summary>
    public static class Scene
    {
        private static readonly List<Component> Unstarted = new();

        public static List<Component> Components { get; } = new();
        public static List<string> Log { get; } = new();
        public static Dictionary<string, float> Axes { get; } = new();

        public static void RunFrame(float seconds)
        {
            Time.unscaledDeltaTime = seconds;
            Time.realtimeSinceStartupAsDouble += seconds;
            var starting = Unstarted.ToList();
            Unstarted.Clear();
            Send(starting, "Start");
            Send(Components, "Update");
            Send(Components, "LateUpdate");
        }

        /// <summary>A component as a scene's file would hold it, with its fields set before it wakes.</summary>
        public static void Load(Component component)
        {
            component.gameObject = new GameObject();
            Add(component);
        }

        internal static void Add(Component component)
        {
            Components.Add(component);
            Unstarted.Add(component);
            Send(new[] { component }, "Awake");
            Send(new[] { component }, "OnEnable");
        }

        internal static void Destroy(GameObject doomed)
        {
            var components = Components.FindAll(component => component.gameObject == doomed);
            Components.RemoveAll(components.Contains);
            Send(components, "OnDisable");
            Send(components, "OnDestroy");
        }

        private static void Send(IEnumerable<Component> components, string method)
        {
            foreach (var component in components.OrderBy(it => it.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0).ToList())
            {
                component.GetType().GetMethod(method, BindingFlags.Instance | BindingFlags.NonPublic)?.Invoke(
                    component, null);
            }
        }
    }
}

// What follows is only compiled against.

namespace UnityEngine.InputSystem
{
    public abstract class KeyControl { public abstract float ReadValue(); }

    public sealed class Keyboard
    {
        public static Keyboard current => null;
        public KeyControl wKey, aKey, sKey, dKey;
    }
}

namespace UnityEngine.Networking
{
    public class DownloadHandler { public string text { get; } }

    public sealed class DownloadHandlerBuffer : DownloadHandler { }

    public class UploadHandler { }

    public sealed class UploadHandlerRaw : UploadHandler { public UploadHandlerRaw(byte[] data) { } }

    public sealed class UnityWebRequestAsyncOperation { public bool isDone { get; } }

    public sealed class UnityWebRequest : IDisposable
    {
        public enum Result { InProgress, Success, ConnectionError, ProtocolError, DataProcessingError }

        public UnityWebRequest(Uri uri, string method) => throw new NotSupportedException();

        public DownloadHandler downloadHandler { get; set; }
        public UploadHandler uploadHandler { get; set; }
        public int timeout { get; set; }
        public ulong downloadedBytes { get; }
        public long responseCode { get; }
        public Result result { get; }
        public string error { get; }

        public void SetRequestHeader(string name, string value) { }
        public UnityWebRequestAsyncOperation SendWebRequest() => null;
        public void Dispose() { }
    }
}
