// Runs each public static method of the test classes. The working folder is the checkout's root.

using System.Reflection;

Type[] suites = [typeof(SessionTests), typeof(ValueTests), typeof(LifetimeTests), typeof(ContractTests)];
int passed = 0;
int failed = 0;

foreach (MethodInfo test in suites.SelectMany(suite => suite.GetMethods(BindingFlags.Public | BindingFlags.Static)))
{
    try
    {
        test.CreateDelegate<Action>()();
        passed++;
    }
    catch (Exception error)
    {
        Console.WriteLine($"FAILED {test.Name}: {error}");
        failed++;
    }
}

Console.WriteLine($"{passed} passed, {failed} failed");
return failed == 0 ? 0 : 1;
