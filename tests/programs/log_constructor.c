/* Calls back into log_script from a constructor, which runs under the loader's lock. */
void log_script_constructing(void);

__attribute__((constructor)) static void construct(void)
{
    log_script_constructing();
}
