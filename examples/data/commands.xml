<?xml version="1.0" encoding="UTF-8"?>
<!-- Commands for a coding agent. Load them with: annal command load commands.xml -->
<CommandMap>
  <PatternGroup type="files">
    <Pattern id="read-file" confidence="0.9">
      <Linguistic>
        <Trigger>open the file {path}</Trigger>
        <Examples>
          <Example>Please open the file src/main.rs.</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>read_file</Tool></ToolMapping>
    </Pattern>
    <Pattern id="read-lines" confidence="0.95">
      <Linguistic>
        <Trigger>show lines {first:integer} to {last:integer} of {path}</Trigger>
        <Examples>
          <Example>show lines 10 to 40 of README.md</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>read_file</Tool></ToolMapping>
    </Pattern>
    <Pattern id="list-files" confidence="0.9">
      <Linguistic>
        <Trigger>list files in {path}</Trigger>
        <Examples>
          <Example>list files in src</Example>
          <Example>list files in .</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>list_files</Tool></ToolMapping>
    </Pattern>
    <Pattern id="create-file" confidence="0.9">
      <Linguistic>
        <Trigger>create a file named {path}</Trigger>
        <Examples>
          <Example>Create a file named docs/notes.md</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>create_file</Tool></ToolMapping>
    </Pattern>
    <Pattern id="rename-file" confidence="0.85">
      <Linguistic>
        <Trigger>rename the file {from} to {to}</Trigger>
        <Examples>
          <Example>rename the file how-to.md to guide.md</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>move_file</Tool></ToolMapping>
    </Pattern>
    <Pattern id="delete-file" confidence="0.85">
      <Linguistic>
        <Trigger>delete the file {path}</Trigger>
        <Examples>
          <Example>delete the file old.log</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>delete_file</Tool></ToolMapping>
    </Pattern>
  </PatternGroup>
  <PatternGroup type="search">
    <Pattern id="search-in" confidence="0.85">
      <Linguistic>
        <Trigger>search for * in *</Trigger>
        <Variables>
          <Variable name="query" position="1" type="string"/>
          <Variable name="path" position="2" type="string"/>
        </Variables>
        <Examples>
          <Example>search for TODO in src</Example>
        </Examples>
      </Linguistic>
      <ToolMapping>
        <Tool>search_code</Tool>
        <Parameters>
          <Parameter name="pattern" value="${query}"/>
          <Parameter name="paths" value="[${path}]"/>
          <Parameter name="max_results" value="50"/>
        </Parameters>
      </ToolMapping>
    </Pattern>
    <Pattern id="grep" confidence="0.9">
      <Linguistic>
        <Trigger>grep for {pattern}</Trigger>
        <Examples>
          <Example>grep for not implemented</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>search_code</Tool></ToolMapping>
    </Pattern>
    <Pattern id="definition" confidence="0.9">
      <Linguistic>
        <Trigger>where is {symbol} defined</Trigger>
        <Examples>
          <Example>Where is Engine::open defined?</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>find_definition</Tool></ToolMapping>
    </Pattern>
    <Pattern id="references" confidence="0.9">
      <Linguistic>
        <Trigger>find references to {symbol}</Trigger>
        <Examples>
          <Example>Can you find references to parse_args?</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>find_references</Tool></ToolMapping>
    </Pattern>
  </PatternGroup>
  <PatternGroup type="build">
    <Pattern id="test-all" confidence="0.95">
      <Linguistic>
        <Trigger>run the tests</Trigger>
        <Examples>
          <Example>Run the tests.</Example>
          <Example>run the tests, please</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>run_tests</Tool></ToolMapping>
    </Pattern>
    <Pattern id="test-in" confidence="0.9">
      <Linguistic>
        <Trigger>run the tests in {path}</Trigger>
        <Examples>
          <Example>run the tests in tests/cli</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>run_tests</Tool></ToolMapping>
    </Pattern>
    <Pattern id="test-one" confidence="0.9">
      <Linguistic>
        <Trigger>run the test {name}</Trigger>
        <Examples>
          <Example>run the test parses_empty_input</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>run_tests</Tool></ToolMapping>
    </Pattern>
    <Pattern id="build" confidence="0.9">
      <Linguistic>
        <Trigger>build in * mode</Trigger>
        <Variables>
          <Variable name="profile" position="1" type="string">
            <Validation>
              <AllowedValues><Value>debug</Value><Value>release</Value></AllowedValues>
            </Validation>
          </Variable>
        </Variables>
        <Examples>
          <Example>build in release mode</Example>
        </Examples>
      </Linguistic>
      <ToolMapping>
        <Tool>build</Tool>
        <Parameters>
          <Parameter name="release" value="${profile == 'release'}"/>
        </Parameters>
      </ToolMapping>
    </Pattern>
    <Pattern id="lint" confidence="0.9">
      <Linguistic>
        <Trigger>run the linter</Trigger>
        <Examples>
          <Example>could you run the linter?</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>lint</Tool></ToolMapping>
    </Pattern>
    <Pattern id="format" confidence="0.9">
      <Linguistic>
        <Trigger>format the code</Trigger>
        <Examples>
          <Example>Format the code!</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>format_code</Tool></ToolMapping>
    </Pattern>
    <Pattern id="add-dependency" confidence="0.85">
      <Linguistic>
        <Trigger>add {packages:list} to the dependencies</Trigger>
        <Examples>
          <Example>add serde, tokio and clap to the dependencies</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>add_dependencies</Tool></ToolMapping>
    </Pattern>
  </PatternGroup>
  <PatternGroup type="git">
    <Pattern id="status" confidence="0.95">
      <Linguistic>
        <Trigger>git status</Trigger>
        <Examples>
          <Example>git status</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_status</Tool></ToolMapping>
    </Pattern>
    <Pattern id="diff" confidence="0.9">
      <Linguistic>
        <Trigger>show the diff *</Trigger>
        <Examples>
          <Example>show the diff</Example>
          <Example>show the diff so far</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_diff</Tool></ToolMapping>
    </Pattern>
    <Pattern id="log" confidence="0.95">
      <Linguistic>
        <Trigger>show the last {count:integer} commits</Trigger>
        <Examples>
          <Example>Please show the last 5 commits</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_log</Tool></ToolMapping>
    </Pattern>
    <Pattern id="stage" confidence="0.85">
      <Linguistic>
        <Trigger>stage {paths:list}</Trigger>
        <Examples>
          <Example>stage Cargo.toml and src/lib.rs</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_add</Tool></ToolMapping>
    </Pattern>
    <Pattern id="commit" confidence="0.9">
      <Linguistic>
        <Trigger>commit with message {message}</Trigger>
        <Examples>
          <Example>commit with message Don't retry on 401</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_commit</Tool></ToolMapping>
    </Pattern>
    <Pattern id="new-branch" confidence="0.9">
      <Linguistic>
        <Trigger>create a branch named {name}</Trigger>
        <Examples>
          <Example>create a branch named fix/timeout</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_branch</Tool></ToolMapping>
    </Pattern>
    <Pattern id="switch-branch" confidence="0.9">
      <Linguistic>
        <Trigger>switch to branch {name}</Trigger>
        <Examples>
          <Example>switch to branch main</Example>
        </Examples>
      </Linguistic>
      <ToolMapping><Tool>git_switch</Tool></ToolMapping>
    </Pattern>
  </PatternGroup>
</CommandMap>
