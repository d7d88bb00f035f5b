/* Calls back into journal_script from a constructor, which runs under the loader's lock. */
void journal_script_constructing(void);

__attribute__((constructor)) static void construct(void)
{
    journal_script_constructing();
}
